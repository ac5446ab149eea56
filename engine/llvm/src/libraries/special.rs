//! The special functions of C++, Boost.Math, GSL and the crate statrs, and the functions of the crate libm.
//!
//! Their code takes shortcuts at whole numbers and at the ends of domains, where the path taken has the wrong slope. So the
//! library gives the value, and a formula of `engine/runtime/c/special/formulas.c` the derivative.

use super::runtime_routine;
use crate::binding::{Builder, Module, Opcode, Type, TypeKind, Value};
use crate::effects::math::libm_function;
use crate::effects::passive::Passive;
use crate::inspect::annotations::{Annotations, INACTIVE_CALL};
use crate::inspect::names::{bare_name, demangle, rust, starts_with_any};
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::rules::Math;

pub const BITCODE: &[u8] = enzyme_cc_runtime::SPECIAL;

/// A formula, how many arguments it takes, and its names in `std`, in `boost::math`, after `gsl_sf_` and in statrs. A name
/// with `=` leaves out the first argument, which is that number.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, usize, [&str; 4])] = &[
    ("lerp",             3, ["lerp", "", "", ""]),
    ("legendre",         2, ["legendre", "", "legendre_Pl", ""]),
    ("assoc_legendre",   3, ["assoc_legendre", "", "", ""]),
    ("sph_legendre",     3, ["sph_legendre", "", "", ""]),
    ("laguerre",         2, ["laguerre", "", "", ""]),
    ("assoc_laguerre",   3, ["assoc_laguerre", "", "laguerre_n", ""]),
    ("zeta",             1, ["riemann_zeta", "zeta", "zeta", ""]),

    ("gamma",            1, ["", "tgamma", "gamma", "gamma"]),
    ("gamma1pm1",        1, ["", "tgamma1pm1", "", ""]),
    ("log_gamma",        1, ["", "lgamma", "lngamma", "ln_gamma"]),
    ("inverse_gamma",    1, ["", "", "gammainv", ""]),
    ("regulated_gamma",  1, ["", "", "gammastar", ""]),
    ("polygamma",        2, ["", "polygamma digamma=0 trigamma=1", "psi_n psi=0 psi_1=1", "digamma=0"]),
    ("gamma_ratio",      2, ["", "tgamma_ratio", "", ""]),
    ("gamma_delta_ratio", 2, ["", "tgamma_delta_ratio", "", ""]),
    ("pochhammer",       2, ["", "", "poch", ""]),
    ("log_pochhammer",   2, ["", "", "lnpoch", ""]),
    ("beta",             2, ["beta", "beta", "beta", "beta"]),
    ("log_beta",         2, ["", "", "lnbeta", "ln_beta"]),

    ("gamma_p",          2, ["", "gamma_p", "gamma_inc_P", "gamma_lr"]),
    ("gamma_q",          2, ["", "gamma_q", "gamma_inc_Q", "gamma_ur"]),
    ("lower_gamma",      2, ["", "tgamma_lower", "", "gamma_li"]),
    ("upper_gamma",      2, ["", "tgamma", "gamma_inc", "gamma_ui"]),
    ("gamma_density",    2, ["", "gamma_p_derivative", "", ""]),
    ("gamma_p_inverse",  2, ["", "gamma_p_inv", "", ""]),
    ("gamma_q_inverse",  2, ["", "gamma_q_inv", "", ""]),
    ("beta_p",           3, ["", "ibeta", "beta_inc", "beta_reg"]),
    ("beta_q",           3, ["", "ibetac", "", ""]),
    ("lower_beta",       3, ["", "beta", "", "beta_inc"]),
    ("upper_beta",       3, ["", "betac", "", ""]),
    ("beta_density",     3, ["", "ibeta_derivative", "", ""]),
    ("beta_p_inverse",   3, ["", "ibeta_inv", "", "inv_beta_reg"]),

    ("erf",              1, ["", "erf", "erf", "erf"]),
    ("erfc",             1, ["", "erfc", "erfc", "erfc"]),
    ("log_erfc",         1, ["", "", "log_erfc", ""]),
    ("erf_inverse",      1, ["", "erf_inv", "", "erf_inv"]),
    ("erfc_inverse",     1, ["", "erfc_inv", "", "erfc_inv"]),

    ("bessel_j",         2, ["cyl_bessel_j", "cyl_bessel_j", "bessel_Jnu bessel_Jn bessel_J0=0 bessel_J1=1", ""]),
    ("bessel_y",         2, ["cyl_neumann", "cyl_neumann", "bessel_Ynu bessel_Yn bessel_Y0=0 bessel_Y1=1", ""]),
    ("bessel_i",         2, ["cyl_bessel_i", "cyl_bessel_i", "bessel_Inu bessel_In bessel_I0=0 bessel_I1=1", ""]),
    ("bessel_k",         2, ["cyl_bessel_k", "cyl_bessel_k", "bessel_Knu bessel_Kn bessel_K0=0 bessel_K1=1", ""]),
    ("scaled_bessel_i",  2, ["", "", "bessel_Inu_scaled bessel_In_scaled bessel_I0_scaled=0 bessel_I1_scaled=1", ""]),
    ("scaled_bessel_k",  2, ["", "", "bessel_Knu_scaled bessel_Kn_scaled bessel_K0_scaled=0 bessel_K1_scaled=1", ""]),
    ("spherical_j",      2, ["sph_bessel", "sph_bessel", "bessel_jl bessel_j0=0 bessel_j1=1 bessel_j2=2", ""]),
    ("spherical_y",      2, ["sph_neumann", "sph_neumann", "bessel_yl bessel_y0=0 bessel_y1=1 bessel_y2=2", ""]),
    ("spherical_i",      2, ["", "", "bessel_il_scaled bessel_i0_scaled=0 bessel_i1_scaled=1 bessel_i2_scaled=2", ""]),
    ("spherical_k",      2, ["", "", "bessel_kl_scaled bessel_k0_scaled=0 bessel_k1_scaled=1 bessel_k2_scaled=2", ""]),
];

/// In the order of the names in a row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Library {
    Std,
    Boost,
    Gsl,
    Statrs,
}

struct Special {
    formula: &'static str,
    first: Option<f64>,
    /// GSL's function returns its status, and the value and its error through its last parameter.
    has_result_pointer: bool,
}

fn is_of_a_library(symbol: &str) -> bool {
    starts_with_any(symbol, "gsl_sf_ _ZN5boost4math _ZSt _ZNSt3__1")
        || symbol.contains("6statrs")
        || symbol.contains("4libm")
}

/// The name of a function in one of the modules within `path`. The `word` spares demangling most symbols.
fn in_crate(symbol: &str, word: &str, path: &str) -> Option<String> {
    let whole = symbol.contains(word).then(|| rust::demangle(symbol))??;
    Some(whole.strip_prefix(path)?.split_once("::")?.1.to_owned())
}

fn is_number(ty: Type) -> bool {
    ty.is_float() || ty.is_integer()
}

fn special(function: Value) -> Option<Special> {
    let symbol = function.name();
    let ty = function.value_type();
    let (library, name) = match symbol.strip_prefix("gsl_sf_") {
        Some(name) => (Library::Gsl, name.to_owned()),
        None if !ty.result().is_float() => return None,
        None if symbol.starts_with("_ZN5boost4math") => {
            (Library::Boost, bare_name(&demangle(&symbol)).strip_prefix("boost::math::")?.to_owned())
        }
        None if symbol.starts_with("_ZSt") || symbol.starts_with("_ZNSt3__1") => {
            let name = bare_name(&demangle(&symbol));
            (Library::Std, name.trim_start_matches("std::").trim_start_matches("__1::").to_owned())
        }
        None => (Library::Statrs, in_crate(&symbol, "6statrs", "statrs::function::")?),
    };
    let has_result_pointer = library == Library::Gsl && name.ends_with("_e");
    let name = if has_result_pointer { &name[..name.len() - 2] } else { &name };
    let parameters = ty.parameters();
    let count = parameters.iter().take_while(|&&ty| is_number(ty)).count();
    let returns =
        if has_result_pointer { parameters.len() == count + 1 } else { ty.result().libm_suffix().is_some() };
    let fits = |&(formula, arity, names): &(&'static str, usize, [&str; 4])| {
        names[library as usize].split(' ').find_map(|listed| {
            let (listed, first) =
                listed.split_once('=').map_or((listed, None), |(listed, first)| (listed, first.parse().ok()));
            let is_named =
                name == listed || (library == Library::Std && name.strip_suffix(['f', 'l']) == Some(listed));
            (is_named && count + usize::from(first.is_some()) == arity).then_some(Special {
                formula,
                first,
                has_result_pointer,
            })
        })
    };
    FUNCTIONS.iter().find_map(fits).filter(|_| returns)
}

pub fn is_special(function: Value) -> bool {
    special(function).is_some()
}

pub fn attach_formulas(module: Module, runtime: &Runtime, annotations: &Annotations, function: Value) {
    for call in function.calls() {
        let Some(callee) = call.called_function().filter(|it| it.value_type() == call.called_type()) else {
            continue;
        };
        if callee.name().contains("__enzyme_attach") {
            let operands: Vec<Value> = call.arguments().collect();
            let call = call.without_unwinding();
            call.erase_in_favour_of(runtime.call_mark(
                &Builder::before(module, call),
                Math::attach,
                &operands,
            ));
            continue;
        }
        if !is_of_a_library(&callee.name())
            || annotations.is_opaque(callee)
            || call.attributes().string(INACTIVE_CALL).is_some()
            || Passive::of(call).is_some()
        {
            continue;
        }
        attach_complex_power(module, runtime, call);
        attach_libm(module, runtime, call);
        let Some(Special { formula, first, has_result_pointer }) = special(callee) else { continue };
        let numbers: Vec<Value> = call.arguments().take_while(|it| is_number(it.ty())).collect();
        let fills = Passive::Fills(numbers.len() as u32, numbers.len() as u32);
        let writes = demangle(&callee.name()).contains('*') || has_result_pointer;
        if writes { fills } else { Passive::Computes }.mark(call);
        let with_derivative = |builder: &Builder, value: Value| {
            let is_wide =
                !matches!(value.ty().kind(), TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind);
            let ty = if is_wide { value.ty() } else { module.float(FloatKind::Double) };
            let real = |number: Value| {
                if number.ty().is_float() {
                    builder.float_cast(number, ty)
                } else {
                    builder.cast(Opcode::LLVMSIToFP, number, ty)
                }
            };
            let arguments = first
                .map(|it| ty.real(it))
                .into_iter()
                .chain(numbers.iter().chain([&value]).map(|&it| real(it)));
            let routine =
                runtime_routine(module, &format!("formula_{formula}{}", if is_wide { "_wide" } else { "" }));
            let formula =
                builder.float_cast(builder.call(routine, &arguments.collect::<Vec<_>>()), value.ty());
            runtime.call_mark(builder, Math::attach, &[value, formula])
        };
        if has_result_pointer {
            let (builder, double) = (Builder::after(module, call), module.float(FloatKind::Double));
            let places = [0, 8].map(|offset| builder.offset(call.operand(numbers.len() as u32), offset));
            let [value, error] =
                places.map(|place| runtime.call_mark(&builder, Math::detach, &[builder.load(double, place)]));
            builder.store(with_derivative(&builder, value), places[0]);
            builder.store(error, places[1]);
        } else {
            call.wrap(|| with_derivative(&Builder::after(module, call), call));
        }
    }
}

/// The crate computes with the bits of floats. C's function of the same name gives the derivative.
fn attach_libm(module: Module, runtime: &Runtime, call: Value) -> Option<()> {
    let name = in_crate(&call.callee().name(), "4libm", "libm::math::")?;
    libm_function(call, &name, false)?;
    Passive::Computes.mark(call);
    call.wrap(|| {
        let builder = Builder::after(module, call);
        let formula =
            builder.call(module.declare(&name, call.called_type()), &call.arguments().collect::<Vec<_>>());
        formula.attributes().add(&["memory", "nounwind", "willreturn"]);
        runtime.call_mark(&builder, Math::attach, &[call, formula])
    });
    Some(())
}

/// The complex `std::pow` takes a logarithm, which has no derivative at zero.
fn attach_complex_power(module: Module, runtime: &Runtime, call: Value) -> Option<()> {
    let symbol = Some(call.callee().name()).filter(|it| starts_with_any(it, "_ZSt3powI _ZNSt3__13pow"))?;
    let name = demangle(&symbol).replace("__1::", "");
    let (base, exponent) = name.split_once("(std::complex<")?.1.split_once("> const&, ")?;
    let suffix = [("float", "f"), ("double", ""), ("long double", "l")].iter().find(|it| it.0 == base)?.1;
    let has_complex_exponent = exponent == format!("std::complex<{base}> const&)");
    if !has_complex_exponent && exponent != format!("{base} const&)") {
        return None;
    }

    let in_memory = call.result_in_memory().is_some();
    if in_memory { Passive::Fills(0, 0) } else { Passive::Reads }.mark(call);
    let [z, w] = [0, 1].map(|index| call.operand(index + u32::from(in_memory)));
    let attach = |builder: &Builder, value: Value| {
        builder.call(
            runtime.routine(&format!("complex_power{suffix}")),
            &[value, z, w, module.word(has_complex_exponent.into())],
        )
    };
    if in_memory {
        attach(&Builder::after(module, call), call.operand(0));
        return Some(());
    }
    call.wrap(|| {
        let (builder, value) = (Builder::after(module, call), Builder::variable(module, call, call.ty()));
        builder.store(call, value);
        attach(&builder, value);
        builder.load(call.ty(), value)
    });
    Some(())
}
