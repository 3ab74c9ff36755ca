//! RMSNorm in Rust. Leave `tensortop watch src/lib.rs` running, and each
//! `cargo build --release` is raced against the one before.

// tensortop: op rmsnorm
// tensortop: shape 256x1024
// tensortop: library ../target/release/librmsnorm.so
// tensortop: call rmsnorm(y, x, w, rows, cols, 1e-6f)

use std::slice;

/// Separate sums let the compiler use vectors without reordering any one of them.
const LANES: usize = 16;

fn sum_of_squares(row: &[f32]) -> f32 {
    let mut sums = [0.0f32; LANES];
    let chunks = row.chunks_exact(LANES);
    let tail: f32 = chunks.remainder().iter().map(|v| v * v).sum();
    for chunk in chunks {
        for (sum, v) in sums.iter_mut().zip(chunk) {
            *sum += v * v;
        }
    }
    tail + sums.iter().sum::<f32>()
}

/// # Safety
/// `x` and `y` must each hold `rows * cols` floats, and `w` must hold `cols`.
#[no_mangle]
pub unsafe extern "C" fn rmsnorm(y: *mut f32, x: *const f32, w: *const f32, rows: usize, cols: usize, epsilon: f32) {
    if rows * cols == 0 {
        return;
    }
    let x = slice::from_raw_parts(x, rows * cols);
    let w = slice::from_raw_parts(w, cols);
    let y = slice::from_raw_parts_mut(y, rows * cols);
    for (from, to) in x.chunks_exact(cols).zip(y.chunks_exact_mut(cols)) {
        let scale = 1.0 / (sum_of_squares(from) / cols as f32 + epsilon).sqrt();
        for ((out, v), weight) in to.iter_mut().zip(from).zip(w) {
            *out = v * scale * weight;
        }
    }
}
