//! The policies that `init` can start a project with.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Template {
    #[default]
    Default,
    Strict,
    Unattended,
}

impl Template {
    pub const ALL: [Self; 3] = [Self::Default, Self::Strict, Self::Unattended];

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Strict => "strict",
            Self::Unattended => "unattended",
        }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Default => include_str!("../../../policies/default.md"),
            Self::Strict => include_str!("../../../policies/strict.md"),
            Self::Unattended => include_str!("../../../policies/unattended.md"),
        }
    }
}
