//! Shadows for the types of other crates, each behind the feature of that name.

#[cfg(feature = "num-complex")]
mod of_num_complex {
    use crate::{Real, gradients::point, shadow::containers};
    use num_complex::Complex;

    containers!([T: Real] Complex<T>, true, |_, _| true;);
    point!([V, T: Real] Complex<T> => V);
}

#[cfg(feature = "glam")]
mod of_glam {
    use crate::{gradients::point, shadow::containers};

    macro_rules! flat {
        ($($name:ident)*) => {$(
            containers!([] glam::$name, true, |_, _| true;);
            point!([V] glam::$name => V);
        )*};
    }

    flat!(Vec2 Vec3 Vec3A Vec4 Quat Mat2 Mat3 Mat3A Mat4 Affine2 Affine3A);
    flat!(DVec2 DVec3 DVec4 DQuat DMat2 DMat3 DMat4 DAffine2 DAffine3);
}

#[cfg(feature = "nalgebra")]
mod of_nalgebra {
    use crate::{Shadow, gradients::point, shadow::containers};
    use nalgebra::{Const, Dim, Dyn, Matrix, Quaternion, SMatrix, Scalar, VecStorage};

    macro_rules! on_the_heap {
        ($([$($generics:tt)*] $rows:ty, $columns:ty;)*) => {$(
            containers! {
                [T: Shadow + Scalar, $($generics)*] Matrix<T, $rows, $columns, VecStorage<T, $rows, $columns>>, false,
                    |a, b| a.shape() == b.shape() && a.as_slice().fits(b.as_slice()),
                    |a| {
                        let (rows, columns) = a.shape_generic();
                        Matrix::from_data(VecStorage::new(rows, columns, a.iter().map(T::zeros).collect()))
                    };
            }
            point!([V, T: Shadow + Scalar, $($generics)*] Matrix<T, $rows, $columns, VecStorage<T, $rows, $columns>> => V);
        )*};
    }

    on_the_heap!([C: Dim] Dyn, C; [const R: usize] Const<R>, Dyn;);

    containers! {
        [T: Shadow + Scalar, const R: usize, const C: usize] SMatrix<T, R, C>, T::IS_FLAT,
            |a, b| a.as_slice().fits(b.as_slice());
        [T: Shadow + Scalar, const D: usize] nalgebra::Point<T, D>, T::IS_FLAT, |a, b| a.coords.fits(&b.coords);
        [T: Shadow + Scalar] Quaternion<T>, T::IS_FLAT, |a, b| a.coords.fits(&b.coords);
    }

    point!([V, T: Shadow + Scalar, const R: usize, const C: usize] SMatrix<T, R, C> => V);
    point!([V, T: Shadow + Scalar, const D: usize] nalgebra::Point<T, D> => V);
    point!([V, T: Shadow + Scalar] Quaternion<T> => V);
}

#[cfg(feature = "ndarray")]
mod of_ndarray {
    use crate::{Shadow, gradients::point, shadow::containers};

    macro_rules! arrays {
        ($($release:ident)*) => {$(
            // An array that has been sliced keeps all its memory, and a clone copies that.
            containers! {
                [T: Shadow + Clone, D: $release::Dimension] $release::Array<T, D>, false,
                    |a, b| {
                        let [(own, start), (other, other_start)] = [a, b].map(|it| it.clone().into_raw_vec_and_offset());
                        (a.shape(), a.strides(), start) == (b.shape(), b.strides(), other_start) && own.fits(&other)
                    },
                    |a| {
                        let mut zeros = a.clone();
                        zeros.map_inplace(|it| *it = it.zeros());
                        zeros
                    };
            }
            point!([V, T: Shadow + Clone, D: $release::Dimension] $release::Array<T, D> => V);
        )*};
    }

    arrays!(ndarray ndarray16);
}
