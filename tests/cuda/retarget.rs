//! Turns device code, as LLVM's text, into code for this CPU that calls the runner.

use regex::{Captures, Regex};

/// As much dynamic shared memory as any test asks for.
const DYNAMIC_SHARED: &str = "[69632 x i8] undef, align 16";

/// The instructions that libdevice writes as inline PTX, and that the runner has.
const ASSEMBLY: [&str; 5] = ["sub", "rcp", "rsqrt", "ex2", "lg2"];

fn replace(text: &str, pattern: &str, by: impl regex::Replacer) -> String {
    Regex::new(pattern).expect("the pattern is valid").replace_all(text, by).into_owned()
}

pub fn retarget(device_code: &str) -> String {
    let mut text = replace(device_code, r"(?m)^(target |\$|@llvm\.(compiler\.)?used).*", "");
    text = replace(
        &text,
        r"(?m)^(@\S+) = external .*addrspace\(3\) global .*",
        format!("$1 = addrspace(3) global {DYNAMIC_SHARED}"),
    );
    text = replace(
        &text,
        r"(?m)^(@.*addrspace\(3\) global .*?)(, comdat)?(, align \d+)",
        r#"$1, section "block_memory"$3"#,
    );
    for (pattern, by) in [
        (r",? addrspace\(\d\)|,? comdat(\(\S+\))?| externally_initialized| syncscope\(\S+\)", ""),
        (r#""target-(cpu|features)"="[^"]*""#, ""),
        (r"\baddrspacecast\b", "bitcast"),
        (r"(?m)^(@\w+ = )internal ", "$1"),
        (r"(?m)^(@\w+ = .*?)\bconstant\b", "${1}global"),
        (r"(?m)^(attributes #\d+ = \{)", "$1 sanitize_thread"),
        (
            r"atomicrmw fadd (ptr [^,]+|ptr \w+ .*\)), (float|double) (\S+) \w+, align \d+",
            "call $2 @atomic_add_$2($1, $2 $3)",
        ),
        (r"\bimmarg\b", ""),
        (r"\b(amdgpu|ptx)_kernel\b", "ptx_kernel"),
        (r"\b(hidden|protected|inreg) ", ""),
        (r"\bbyref\(", "byval("),
        // The parser declares these by itself, for any address spaces.
        (r"(?m)^declare .*@llvm\.(mem|lifetime).*", ""),
        (r"@(llvm\.(mem\w+(\.inline)?|lifetime\.\w+))\.p[\w.]+", "@$1"),
        (
            r"(?m)^(define .*@)(__ockl_(dm_alloc|dm_dealloc|fprintf_stderr_begin|fprintf_append_string_n)\()",
            "${1}unused$2",
        ),
        (r"@__(ockl_(dm_alloc|dm_dealloc|fprintf_stderr_begin|fprintf_append_string_n))\(", "@$1("),
        // The loads and stores of CUB and of the cache hints.
        (
            r#"(?:tail )?call (?:contract |noundef )*(.*) asm (?:sideeffect )?"ld\.global[^"]*", "[^"]*"\(ptr [^%@]*(\S+)\).*"#,
            "load $1, ptr $2, align 1",
        ),
        (
            r#"(?:tail )?call void asm sideeffect "st\.global[^{"]*", "[^"]*"\(ptr [^%@]*(\S+), (.*)\) #.*"#,
            "store $2, ptr $1, align 1",
        ),
        (r#"asm (sideeffect )?"mov.u32 \$0, %laneid;", "=r""#, "@llvm.nvvm.read.ptx.sreg.laneid"),
        (
            r#"asm (?:sideeffect )?"\W*(shfl\.sync\.down\.b32|cvt\.f32\.bf16|cvt\.rn\.bf16\.f32) [^"]*", "[^"]*""#,
            "@llvm.nvvm.$1",
        ),
        ("extern_weak dso_local", "extern_weak"),
    ] {
        text = replace(&text, pattern, by);
    }
    text = replace(&text, r#"(\S+) asm (?:sideeffect )?"\W*(\w*)[^"]*", "[^"]*""#, |found: &Captures| {
        match &found[2] {
            name if ASSEMBLY.contains(&name) => format!("{} @llvm.nvvm.{name}.{}", &found[1], &found[1][..1]),
            _ => format!("{} @other_assembly", &found[1]),
        }
    });
    text = replace(&text, r"@llvm\.(nvvm|amdgcn)\.([\w.]+)", |found: &Captures| {
        format!("@{}_{}", &found[1], without_rounding(&found[2]))
    });
    text = replace(&text, r"(?m)^declare .*@(nvvm_.*|amdgcn_.*|__nvvm_reflect.*)", "");
    let called =
        Regex::new(r"@((nvvm|amdgcn|ockl)_\w+|atomic_add_\w+|other_assembly)").expect("the pattern is valid");
    let names: std::collections::BTreeSet<&str> = called.find_iter(&text).map(|name| name.as_str()).collect();
    let declarations: String = names.into_iter().map(|name| format!("declare void {name}()\n")).collect();
    text = replace(&(text.clone() + &declarations), r#"@("?)([\w.$]+)"#, |found: &Captures| {
        match found[2].starts_with("llvm.") {
            true => found[0].to_owned(),
            false => format!("@{}device_{}", &found[1], &found[2]),
        }
    });
    let kernels = Regex::new(r"(?m)^define .*ptx_kernel void @device_(\w+)\((.*)\).*\{$")
        .expect("the pattern is valid");
    let entries: String = kernels.captures_iter(&text).map(|found| entry(&found[1], &found[2])).collect();
    text.replace("ptx_kernel ", "") + &entries
}

fn without_rounding(name: &str) -> String {
    let words =
        name.split('.').filter(|word| !["rn", "rz", "rm", "rp", "ftz", "approx", "full"].contains(word));
    let is_shuffle = name.starts_with("shfl");
    let short = |word| match word {
        "f32" if !is_shuffle => "f",
        "f64" => "d",
        word => word,
    };
    words.map(short).collect::<Vec<_>>().join("_")
}

/// A function that takes the addresses of a kernel's arguments, as `cudaLaunchKernel` does.
fn entry(kernel: &str, parameters: &str) -> String {
    let parameter = Regex::new(r"(\w+)[^%]*?(byval\(\S+\))?[^%(]*(?:\([^%]*)?%\d+(?:, |$)")
        .expect("the pattern is valid");
    let (mut body, mut arguments) = (String::new(), Vec::new());
    for (index, found) in parameter.captures_iter(parameters).enumerate() {
        body += &format!(
            "  %s{index} = getelementptr ptr, ptr %all, i64 {index}\n  %p{index} = load ptr, ptr %s{index}\n"
        );
        match found.get(2) {
            Some(copy) => arguments.push(format!("ptr {} %p{index}", copy.as_str())),
            None => {
                body += &format!("  %a{index} = load {}, ptr %p{index}\n", &found[1]);
                arguments.push(format!("{} %a{index}", &found[1]));
            }
        }
    }
    format!(
        "define void @entry_{kernel}(ptr %all) {{\n{body}  call void @device_{kernel}({})\n  ret void\n}}\n",
        arguments.join(", ")
    )
}
