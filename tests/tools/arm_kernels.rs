//! The kernels and their tests as a crate of their own, which scripts/test-arm.sh builds for ARM.

#[path = "../../src/kernel/mod.rs"]
mod kernel;

/// On a CPU where it is not found, the other tests would compare scalar code with itself.
#[test]
fn neon_is_in_use() {
    assert_eq!(kernel::Isa::fastest().name(), "neon");
}
