// Tests that launch kernels, for GoogleTest or, with -DCATCH2, for Catch2 2. Each prints its
// process id, which shows who shared a process.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

#ifdef CATCH2
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#define CUDA_TEST(name) TEST_CASE("Cuda." #name)
#define EXPECT_TEXT(got, wanted) REQUIRE(got == wanted)
#else
#include <gtest/gtest.h>
#define CUDA_TEST(name) TEST(Cuda, name)
#define EXPECT_TEXT(got, wanted) EXPECT_EQ(got, wanted)
#endif

__device__ int result;

__global__ void dot_product(int left, int right) {
    result = __dp4a(left, right, 5);
}

__global__ void store(int *address) {
    *address = 1;
}

// The result of the last kernel, or CUDA's words for what went wrong.
static std::string outcome() {
    printf("pid %d\n", getpid());
    int value = 0;
    cudaError_t status = cudaMemcpyFromSymbol(&value, result, sizeof value);
    return status ? cudaGetErrorString(status) : std::to_string(value);
}

static std::string compute() {
    dot_product<<<1, 1>>>(0x01020304, 0x05060708);
    return outcome();
}

CUDA_TEST(First) {
    EXPECT_TEXT(compute(), "75");
}

CUDA_TEST(Second) {
    EXPECT_TEXT(compute(), "75");
}

CUDA_TEST(RuinsTheContext) {
    store<<<1, 1>>>(nullptr);
    EXPECT_TEXT(outcome(), "75");
}

CUDA_TEST(AfterTheFault) {
    EXPECT_TEXT(compute(), "75");
}

CUDA_TEST(Crashes) {
    EXPECT_TEXT(compute(), "75");
    abort();
}

CUDA_TEST(AfterTheCrash) {
    EXPECT_TEXT(compute(), "75");
}

CUDA_TEST(NeedsAnOldGpu) {
    EXPECT_TEXT(compute(), "never");
}
