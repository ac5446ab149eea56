//! The operations that compute a value from their operands alone.

use super::memory::{decode, encode};
use super::{Datum, Outcome};
use crate::rules::Math;
use crate::{Cast, FloatKind, Inst, IntegerOp, Op, Predicate, Type};
use smallvec::smallvec;

fn unused_bits(ty: &Type) -> u32 {
    128u32.saturating_sub(if let Type::Int(bits) = ty { *bits } else { 8 * ty.size() as u32 }).min(127)
}

pub fn wrap(bits: u128, ty: &Type) -> u128 {
    bits << unused_bits(ty) >> unused_bits(ty)
}

fn signed(bits: u128, ty: &Type) -> i128 {
    (bits as i128) << unused_bits(ty) >> unused_bits(ty)
}

pub fn to_float(bits: u128, ty: &Type) -> Outcome<f64> {
    match ty {
        Type::Float(FloatKind::Single) => Ok(f32::from_bits(bits as u32).into()),
        Type::Float(FloatKind::Double) => Ok(f64::from_bits(bits as u64)),
        Type::Int(_) => Ok(signed(bits, ty) as f64),
        _ => Err(format!("cannot run arithmetic on {ty}")),
    }
}

pub fn from_float(number: f64, ty: &Type) -> Outcome<u128> {
    match ty {
        Type::Float(FloatKind::Single) => Ok((number as f32).to_bits().into()),
        Type::Float(FloatKind::Double) => Ok(number.to_bits().into()),
        Type::Int(_) => Ok(wrap(number as i128 as u128, ty)),
        _ => Err(format!("cannot run arithmetic on {ty}")),
    }
}

pub fn compute(inst: &Inst, types: &[&Type], args: &[Datum]) -> Outcome<Datum> {
    let lane = |index: usize| args[index][0] as usize;
    let out_of_range = || "the lane is out of range".to_owned();
    match &inst.op {
        Op::Identity => Ok(args[0].clone()),
        Op::Select if args[0].len() == 1 => Ok(args[if args[0][0] != 0 { 1 } else { 2 }].clone()),
        Op::Address(address) => {
            let mut sum = args[0][0] as i128 + i128::from(address.offset);
            for term in &address.terms {
                sum += signed(args[term.operand as usize][0], types[term.operand as usize])
                    * i128::from(term.scale);
            }
            Ok(smallvec![wrap(sum as u128, &inst.ty)])
        }
        Op::Cast(Cast::Bits) => Ok(decode(&bytes_of(&args[0], types[0]), &inst.ty)),
        Op::Extract(path) => {
            Ok(decode(&bytes_of(&args[0], types[0])[types[0].descend(path).0 as usize..], &inst.ty))
        }
        Op::Insert(path) => {
            let mut bytes = bytes_of(&args[0], &inst.ty);
            encode(&args[1], types[1], &mut bytes[inst.ty.descend(path).0 as usize..]);
            Ok(decode(&bytes, &inst.ty))
        }
        Op::ExtractLane => Ok(smallvec![*args[0].get(lane(1)).ok_or_else(out_of_range)?]),
        Op::InsertLane => {
            let mut vector = args[0].clone();
            *vector.get_mut(lane(2)).ok_or_else(out_of_range)? = args[1][0];
            Ok(vector)
        }
        Op::Shuffle(lanes) => {
            let both = [&args[0][..], &args[1]].concat();
            lanes
                .iter()
                .map(|lane| both.get(lane.unwrap_or(0) as usize).copied().ok_or_else(out_of_range))
                .collect()
        }
        op => {
            let types: Vec<&Type> = types.iter().map(|ty| ty.element()).collect();
            let in_lane = |lane: usize| {
                let scalars: Vec<u128> = args.iter().map(|arg| arg[lane % arg.len()]).collect();
                scalar(op, inst.ty.element(), &types, &scalars)
            };
            (0..inst.ty.lanes() as usize).map(in_lane).collect()
        }
    }
}

fn bytes_of(datum: &Datum, ty: &Type) -> Vec<u8> {
    let mut bytes = vec![0; ty.size() as usize];
    encode(datum, ty, &mut bytes);
    bytes
}

fn scalar(op: &Op, ty: &Type, types: &[&Type], args: &[u128]) -> Outcome<u128> {
    let floats =
        || args.iter().zip(types).map(|(&bits, ty)| to_float(bits, ty)).collect::<Outcome<Vec<f64>>>();
    let cannot_run = || format!("cannot run {op:?}");
    match op {
        Op::Math(math) | Op::Relaxed(math) => {
            from_float(function(*math, &floats()?).ok_or_else(cannot_run)?, ty)
        }
        Op::Integer(op) => Ok(wrap(integer(*op, args[0], args[1], ty).ok_or("a division by zero")?, ty)),
        Op::Compare(predicate) => {
            let order = match (types[0], predicate) {
                (Type::Float(_), _) => floats().map(|sides| sides[0].partial_cmp(&sides[1]))?,
                (ty, Predicate::Below | Predicate::Above | Predicate::AtMost | Predicate::AtLeast) => {
                    Some(signed(args[0], ty).cmp(&signed(args[1], ty)))
                }
                _ => Some(args[0].cmp(&args[1])),
            };
            Ok(u128::from(match predicate {
                Predicate::Equal => order.is_some_and(|order| order.is_eq()),
                Predicate::NotEqual => order.is_none_or(|order| order.is_ne()),
                Predicate::Less | Predicate::Below => order.is_some_and(|order| order.is_lt()),
                Predicate::Greater | Predicate::Above => order.is_some_and(|order| order.is_gt()),
                Predicate::NotGreater | Predicate::AtMost => order.is_some_and(|order| order.is_le()),
                Predicate::AtLeast => order.is_some_and(|order| order.is_ge()),
                Predicate::LessOrGreater => order.is_some_and(|order| order.is_ne()),
                Predicate::Other => return Err(cannot_run()),
            }))
        }
        Op::Cast(Cast::SignExtend) => Ok(wrap(signed(args[0], types[0]) as u128, ty)),
        Op::Cast(Cast::Float | Cast::IntToFloat | Cast::FloatToInt) => from_float(floats()?[0], ty),
        Op::Select => Ok(if args[0] != 0 { args[1] } else { args[2] }),
        Op::SwapBytes => Ok(args[0].swap_bytes() >> unused_bits(ty)),
        _ => Err(cannot_run()),
    }
}

/// Where the IR leaves the sign to the host's instruction, integers count as signed.
fn integer(op: IntegerOp, left: u128, right: u128, ty: &Type) -> Option<u128> {
    Some(match op {
        IntegerOp::Add => left.wrapping_add(right),
        IntegerOp::Sub => left.wrapping_sub(right),
        IntegerOp::Mul => left.wrapping_mul(right),
        IntegerOp::And => left & right,
        IntegerOp::Or => left | right,
        IntegerOp::Xor => left ^ right,
        IntegerOp::ShiftLeft => left.wrapping_shl(right as u32),
        IntegerOp::ShiftRight => left.wrapping_shr(right as u32),
        IntegerOp::ShiftRightSigned => signed(left, ty).wrapping_shr(right as u32) as u128,
        IntegerOp::Divide => signed(left, ty).checked_div(signed(right, ty))? as u128,
        IntegerOp::Remainder => signed(left, ty).checked_rem(signed(right, ty))? as u128,
    })
}

/// Absent for the rows that Rust's own library lacks. `tests/rules` checks all rows through LLVM.
fn function(math: Math, args: &[f64]) -> Option<f64> {
    use Math::*;
    let [x, y, z] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
    Some(match math {
        fadd => x + y,
        fsub => x - y,
        guarded_product if x == 0.0 => 0.0,
        strong_product if x == 0.0 || y == 0.0 => 0.0,
        fmul | guarded_product | strong_product => x * y,
        fdiv => x / y,
        fneg => -x,
        fma | fmuladd => x.mul_add(y, z),
        attach | detach | rounded => x,
        sqrt => x.sqrt(),
        cbrt => x.cbrt(),
        hypot => x.hypot(y),
        pow | powi => x.powf(y),
        exp => x.exp(),
        expm1 => x.exp_m1(),
        log => x.ln(),
        log1p => x.ln_1p(),
        sin => x.sin(),
        cos => x.cos(),
        tan => x.tan(),
        asin => x.asin(),
        acos => x.acos(),
        atan => x.atan(),
        atan2 => x.atan2(y),
        sinh => x.sinh(),
        cosh => x.cosh(),
        tanh => x.tanh(),
        fabs => x.abs(),
        copysign => x.copysign(y),
        fmax => x.max(y),
        fmin => x.min(y),
        fmod => x % y,
        floor => x.floor(),
        ceil => x.ceil(),
        trunc => x.trunc(),
        round => x.round(),
        _ => return None,
    })
}
