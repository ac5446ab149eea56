//! Where an `Eigen::Matrix` keeps its elements and its sizes.

use super::letter_of;
use crate::binding::{Builder, Module, Value};
use crate::inspect::names::templates::arguments_of;

/// A size is absent where it is dynamic.
#[derive(Clone, Copy)]
pub struct Storage {
    pub letter: char,
    pub sizes: [Option<u64>; 2],
    pub limits: [Option<u64>; 2],
    is_in_rows: bool,
}

/// A matrix as a model takes it.
pub struct Matrix {
    pub rows: Value,
    pub columns: Value,
    /// The address, and the steps down and across.
    pub elements: [Value; 3],
}

impl Storage {
    pub fn of(ty: &str) -> Option<Storage> {
        let [scalar, rows, columns, options, most_rows, most_columns] =
            arguments_of(ty.strip_prefix("Eigen::")?, "Matrix")?[..]
        else {
            return None;
        };
        Some(Storage {
            letter: letter_of(scalar).filter(|_| ty.starts_with("Eigen::Matrix<"))?,
            sizes: [rows, columns].map(|size| size.parse().ok()),
            limits: [most_rows, most_columns].map(|size| size.parse().ok()),
            is_in_rows: options.parse::<u32>().ok()? & 1 == 1,
        })
    }

    /// The square matrix with as many rows as this one has along the axis.
    pub fn square(self, axis: usize) -> Storage {
        Storage { sizes: [self.sizes[axis]; 2], limits: [self.limits[axis]; 2], ..self }
    }

    pub fn is_on_heap(self) -> bool {
        self.limits.contains(&None)
    }

    /// The dynamic sizes follow the elements, or the pointer to them.
    pub fn read(self, module: Module, builder: &Builder, object: Value) -> Matrix {
        let element = if self.letter == 's' { 4 } else { 8 };
        let (at, mut next) = match self.limits {
            [Some(rows), Some(columns)] => (object, (rows * columns * element).next_multiple_of(8)),
            _ => (builder.load(module.pointer(0), object), 8),
        };
        let [rows, columns] = self.sizes.map(|size| {
            size.map(|size| module.word(size)).unwrap_or_else(|| {
                next += 8;
                builder.load(module.int(64), builder.offset(object, next - 8))
            })
        });
        let elements =
            if self.is_in_rows { [at, columns, module.word(1)] } else { [at, module.word(1), rows] };
        Matrix { rows, columns, elements }
    }
}
