mod accidents;
mod rig;
mod screens;
