//! The stiffness matrices `kₑ = Bₑᵀ·D·Bₑ·area` of a mesh of triangles in plane stress, in two batched calls.
//!
//!     cargo run --release --example element_matrices

use fmatmul::{Batch, BatchMut, Error, View, matmul_update};

/// The unit square is cut into this many cells a side, and each cell into two triangles.
const CELLS: usize = 70;
const AREA: f64 = 0.5 / (CELLS * CELLS) as f64;
/// Stress from strain, for a Young's modulus of 15/16 and a Poisson's ratio of 1/4.
const ELASTICITY: [f64; 9] = [1.0, 0.25, 0.0, 0.25, 1.0, 0.0, 0.0, 0.0, 0.375];

type Triangle = [[f64; 2]; 3];

fn mesh() -> Vec<Triangle> {
    let halves = [[[0, 0], [1, 0], [0, 1]], [[1, 1], [0, 1], [1, 0]]];
    let in_cell = |cell: usize| {
        let place = |[i, j]: [usize; 2]| {
            [cell % CELLS + i, cell / CELLS + j].map(|x| x as f64 / CELLS as f64)
        };
        halves.map(|corners| corners.map(place))
    };
    (0..CELLS * CELLS).flat_map(in_cell).collect()
}

/// `B`, which is 3×6, column after column: strain from the corners' displacements.
fn strain_matrix(corners: &Triangle) -> impl Iterator<Item = f64> {
    (0..3).flat_map(|corner| {
        let (next, last) = (corners[(corner + 1) % 3], corners[(corner + 2) % 3]);
        let [dx, dy] = [next[1] - last[1], last[0] - next[0]].map(|side| side / (2.0 * AREA));
        [dx, 0.0, dy, 0.0, dy, dx]
    })
}

fn main() -> Result<(), Error> {
    let mesh = mesh();
    let count = mesh.len();
    let strains = Vec::from_iter(mesh.iter().flat_map(strain_matrix));
    let b = Batch::column_major(&strains, 3, 6, count)?;
    let d = View::column_major(&ELASTICITY, 3, 3)?;

    // One `d` serves the whole batch.
    let mut stresses = vec![0.0; 3 * 6 * count];
    let c = BatchMut::column_major(&mut stresses, 3, 6, count)?;
    matmul_update(c, 1.0, d, &b, None)?;
    let db = Batch::column_major(&stresses, 3, 6, count)?;
    let mut stiffness = vec![0.0; 6 * 6 * count];
    let c = BatchMut::column_major(&mut stiffness, 6, 6, count)?;
    matmul_update(c, AREA, b.transposed(), db, None)?;

    // The displacement u = (x + 2y, 3y) has the strain ε = (1, 3, 2) everywhere, so Σ uₑᵀ·kₑ·uₑ = εᵀ·D·ε = 13.
    let corners = mesh.iter().flatten();
    let displacements = Vec::from_iter(corners.flat_map(|&[x, y]| [x + 2.0 * y, 3.0 * y]));
    let mut forces = vec![0.0; 6 * count];
    let k = Batch::column_major(&stiffness, 6, 6, count)?;
    let u = Batch::column_major(&displacements, 6, 1, count)?;
    let c = BatchMut::column_major(&mut forces, 6, 1, count)?;
    matmul_update(c, 1.0, k, u, None)?;
    let work: f64 = forces.iter().zip(&displacements).map(|(f, u)| f * u).sum();
    println!("{count} elements, twice the strain energy is {work:.9}");
    assert!((work - 13.0).abs() < 1e-8);
    Ok(())
}
