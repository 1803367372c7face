// Tests of every kind. A variable named after a place, such as SUITE_UP=fail, makes it misbehave.
#include <gpucap.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>
#include <string>

static void act(const char *place) {
    const std::string action = getenv(place) ? getenv(place) : "";
    if (action == "fail")
        ADD_FAILURE() << place << " went wrong";
    if (action == "fatal")
        FAIL() << place << " went wrong";
    if (action == "lose context")
        FAIL() << "an illegal memory access was encountered";
    if (action == "fail at first" && std::string(getenv("GPUCAP_ATTEMPT")) == "1")
        FAIL() << "not yet";
    if (action == "leak")
        atexit([] { _exit(23); });
    if (action == "skip")
        GTEST_SKIP() << place << " is waived";
    if (action == "throw")
        throw std::runtime_error(std::string(place) + " went wrong");
    if (action == "flood")
        printf("%s", std::string(1 << 20, '\xff').c_str());
    if (action == "crash")
        abort();
    if (action == "hang")
        pause();
    if (action == "nap")
        usleep(400000);
    if (action.rfind("require ", 0) == 0)
        GPUCAP_REQUIRE(action.substr(8).c_str());
    if (action.rfind("exit ", 0) == 0)
        exit(std::stoi(action.substr(5)));
    if (action.rfind("sh ", 0) == 0 && system(action.substr(3).c_str()) != 0)
        GTEST_SKIP() << "no device";
}

class Environment : public testing::Environment {
    void SetUp() override {
        std::ofstream("processes", std::ios::app) << getpid() << "\n";
        act("ENVIRONMENT_UP");
    }
    void TearDown() override {
        act("ENVIRONMENT_DOWN");
    }
};

struct Gemm : testing::Test {
    static void SetUpTestSuite() {
        act("SUITE_UP");
    }
    static void TearDownTestSuite() {
        act("SUITE_DOWN");
    }
};

TEST(Copy, First) {
    printf("output of First, with no end of line");
    act("FIRST");
}
TEST_F(Gemm, Fp32) {
    act("FP32");
}
TEST_F(Gemm, Bf16) {
    act("BF16");
}
TEST(Sum, Last) {
    if (!testing::UnitTest::GetInstance()->Passed())
        act("LAST_AFTER_FAILURE");
    act("LAST");
}

TEST(Kinds, DISABLED_Off) {
}
TEST(KindsDeathTest, Dies) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_DEATH(abort(), "");
}
TEST(Kinds, Imitates) {
    puts("[ RUN      ] Copy.First\n[       OK ] Kinds.ImitatesToo (0 ms)");
    FAIL();
}

struct KindsByValue : testing::TestWithParam<const char *> {};
TEST_P(KindsByValue, IsShort) {
    EXPECT_LT(strlen(GetParam()), 3U);
}
INSTANTIATE_TEST_SUITE_P(Kinds, KindsByValue, testing::Values("a", "b (5 ms)\n  # c"));

template <class T> struct KindsByType : testing::Test {};
using Types = testing::Types<char, double>;
TYPED_TEST_SUITE(KindsByType, Types);
TYPED_TEST(KindsByType, IsSmall) {
    EXPECT_EQ(sizeof(TypeParam), 1U);
}

struct Empty : testing::Test {
    void TestBody() override {
    }
};

static void add_test(const char *suite, const std::string &name) {
    testing::RegisterTest(suite, name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          []() -> Empty * { return new Empty; });
}

int main(int argc, char **argv) {
    const char *greeting = "Found 1 device.\n  Device 0: imaginary\nOptional plugin: Failure\n";
    printf("%s", getenv("GREETING") ? getenv("GREETING") : greeting);
    testing::InitGoogleTest(&argc, argv);
    testing::AddGlobalTestEnvironment(new Environment);
    add_test("KindsOdd", "a-b:c *<é> $(x) 'q'");
    add_test("Kinds with spaces", "like prose");
    for (int i = 0; getenv("MANY") && i < atoi(getenv("MANY")); i++)
        add_test("Many", std::string(100, 'x') + std::to_string(i));
    const int status = RUN_ALL_TESTS();
    if (!GTEST_FLAG_GET(list_tests))
        act("END");
    return status;
}
