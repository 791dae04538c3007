#[inline(never)]
fn hoard() {
    for _ in 0..10 {
        std::mem::forget(std::hint::black_box(vec![1u8; 1000]));
    }
}

fn main() {
    hoard();
    println!("finished");
}
