mod accidents;
mod gutters;
mod rig;
mod screens;
