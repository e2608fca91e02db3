// Spends its time in mix, which is inlined into a generic method.
mod mill {
    pub struct Stone<T>(pub T);

    #[inline(always)]
    fn mix(value: u64) -> u64 {
        let first = (u64::MAX / (value | 1)) ^ value;
        let second = (u64::MAX / (first | 1)) ^ first;
        let third = (u64::MAX / (second | 1)) ^ second;
        (u64::MAX / (third | 1)) ^ (third << 7) ^ 0x9e37
    }

    impl<T: Copy + Into<u64>> Stone<T> {
        #[inline(never)]
        pub fn grind(&self) -> u64 {
            let mut value = self.0.into();
            for _ in 0..10_000_000 {
                value = mix(value);
            }
            value
        }
    }
}

fn main() {
    println!("{}", mill::Stone(std::env::args().count() as u32).grind());
}
