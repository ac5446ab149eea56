// Every transform becomes a call of `__enzyme_ctransform` or `__enzyme_ztransform`. The compiler has a rule for those, and
// calls them again for the derivative. A plan may be gone by then, so they keep plans of their own.

use crate::num_complex::Complex;
use crate::{Direction, Fft, FftDirection, FftNum, FftPlanner, Length};
use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

/// The thread's own planners keep their plans, so a derivative never has to destroy one.
#[inline(never)]
pub fn lasting_plan<T: FftNum>(length: usize, direction: FftDirection) -> Arc<dyn Fft<T>> {
    thread_local!(static PLANNERS: RefCell<HashMap<TypeId, Box<dyn Any>>> = RefCell::default());
    PLANNERS.with(|planners| {
        let mut planners = planners.borrow_mut();
        let planner = planners.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(FftPlanner::<T>::new()));
        planner.downcast_mut::<FftPlanner<T>>().unwrap().plan_fft(length, direction)
    })
}

macro_rules! routine {
    ($name:ident, $real:ty) => {
        #[inline(never)]
        pub unsafe extern "C" fn $name(
            length: usize,
            count: usize,
            is_inverse: usize,
            buffer: *mut Complex<$real>,
        ) {
            let direction = [FftDirection::Forward, FftDirection::Inverse][is_inverse];
            let plan = lasting_plan(length, direction);
            plan.process(std::slice::from_raw_parts_mut(buffer, length * count));
        }
    };
}

routine!(__enzyme_ctransform, f32);
routine!(__enzyme_ztransform, f64);

#[inline(always)]
pub fn in_place<T: 'static>(plan: &(impl Length + Direction + ?Sized), buffer: &mut [Complex<T>]) {
    let (length, is_inverse) = (plan.len(), (plan.fft_direction() == FftDirection::Inverse) as usize);
    if length == 0 {
        return;
    }
    assert!(buffer.len() >= length && buffer.len() % length == 0, "the buffer must hold whole transforms");
    assert!(
        [TypeId::of::<f32>(), TypeId::of::<f64>()].contains(&TypeId::of::<T>()),
        "only `f32` and `f64` have a rule"
    );
    let (count, start) = (buffer.len() / length, buffer.as_mut_ptr());
    if const { std::mem::size_of::<T>() == 4 } {
        unsafe { __enzyme_ctransform(length, count, is_inverse, start.cast()) }
    } else {
        unsafe { __enzyme_ztransform(length, count, is_inverse, start.cast()) }
    }
}

#[inline(always)]
pub fn into<T: Copy + 'static>(
    plan: &(impl Length + Direction),
    input: &[Complex<T>],
    output: &mut [Complex<T>],
) {
    output.copy_from_slice(input);
    in_place(plan, output)
}
