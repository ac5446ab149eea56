//! Why a link has no body for a function, and what would give it one.

use enzyme_cc_ad::diagnose::refusal::{Absence, MARK_INACTIVE};

pub enum Missing {
    Undefined,
    /// `--defsym` defines it.
    Assigned,
    /// In an object, or a part of a shared library, that has no bitcode for it.
    InObject(String),
    /// In a shared library without any.
    InLibrary(String),
    /// This object replaces a shared library's function, of which the library may hold inlined copies.
    Interposed(String),
}

impl Missing {
    pub fn in_words(&self) -> Absence {
        Absence { cause: self.cause(), remedy: self.remedy() }
    }

    fn cause(&self) -> String {
        match self {
            Missing::Undefined => "as nothing in this link defines it".into(),
            Missing::Assigned => "as the linker's command line defines it".into(),
            Missing::InObject(file) => format!("as {file} holds no bitcode for it"),
            Missing::InLibrary(file) => format!(
                "as it comes from the shared library {file}, which holds no bitcode: another compiler built it, or it was stripped"
            ),
            Missing::Interposed(file) => {
                format!("as {file} interposes the definition in a shared library that calls it")
            }
        }
    }

    fn remedy(&self) -> String {
        let own = match self {
            Missing::Undefined => "add the object or the library that defines it to the link",
            Missing::Assigned => "call the function that it stands for",
            Missing::Interposed(_) => {
                return "declare the library's definition weak, or give the two different names".into();
            }
            Missing::InLibrary(file) | Missing::InObject(file)
                if file.starts_with("/lib") || file.starts_with("/usr/lib") =>
            {
                "register a derivative for it, or for a function that calls it"
            }
            Missing::InObject(_) => {
                "compile its source with enzyme-cc, without `--enzyme-no-embed`, or register a derivative for it"
            }
            Missing::InLibrary(_) => {
                "compile and link that library with enzyme-cc, without `-s` or `strip`, or register a derivative for the function"
            }
        };
        format!("{own}; or, {MARK_INACTIVE}")
    }
}
