use cgmath::{InnerSpace, Matrix4, Rad, SquareMatrix, Vector3, Vector4};
use crates::check;
use kurbo::{CubicBez, ParamCurveArclen, ParamCurveArea};

fn main() {
    check("cgmath: a chain of joints", 400, |x| {
        let joint = |it: &[f64]| {
            let offset = Vector3::new(it[0], it[1], it[2]);
            Matrix4::from_translation(offset) * Matrix4::from_axis_angle(offset.normalize(), Rad(it[3]))
        };
        (x.chunks(4).map(joint).product::<Matrix4<f64>>().invert().unwrap() * Vector4::unit_w()).magnitude()
    });
    check("kurbo: lengths and areas of curves", 800, |x| {
        let curves = x
            .chunks(8)
            .map(|it| CubicBez::new((it[0], it[1]), (it[2], it[3]), (it[4], it[5]), (it[6], it[7])));
        curves.map(|curve| curve.arclen(1e-13) + curve.signed_area()).sum()
    });
}
