mod benchmarks;
mod shaders;
