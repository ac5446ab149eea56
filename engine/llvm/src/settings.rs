//! The settings of one compilation, which the driver hands over in the environment.

/// A comma-separated list of the names in [`Settings::from_environment`].
const VARIABLE: &str = "ENZYME_CC_ENGINE";

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The user asked for `-O0`. The front end ran as for `-O1`, only to give us its type metadata.
    pub unoptimised: bool,
    /// Type metadata is there for us alone: a hint about types, never a licence to optimise.
    pub types_are_hints: bool,
    /// Source positions are tracked for us alone.
    pub positions_are_ours: bool,
    pub strong_zero: bool,
    pub globals_inactive: bool,
    pub undefined_inactive: bool,
    pub print: bool,
    pub print_analysis: bool,
    pub colour: bool,
}

impl Settings {
    pub fn from_environment() -> Settings {
        let list = std::env::var(VARIABLE).unwrap_or_default();
        let has = |name: &str| list.split(',').any(|listed| listed == name);
        Settings {
            unoptimised: has("unoptimised"),
            types_are_hints: has("types-are-hints"),
            positions_are_ours: has("positions-are-ours"),
            strong_zero: has("strong-zero"),
            globals_inactive: has("globals-inactive"),
            undefined_inactive: has("undefined-inactive"),
            print: has("print"),
            print_analysis: has("print-analysis"),
            colour: has("colour"),
        }
    }
}
