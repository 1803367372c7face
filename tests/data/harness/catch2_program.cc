// Tests of every kind, for Catch2 2 or 3. The variable MIDDLE makes one of them misbehave.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif
#include <gpucap.h>

#include <fstream>
#include <iostream>

static const bool greeted = puts("a line before the list");

TEST_CASE("first", "[a]") {
    std::ofstream("processes", std::ios::app) << getpid() << "\n";
    std::cout << "through cout: 1 < 2\n";
    printf("through printf");
}

TEST_CASE("middle", "[a]") {
    const std::string action = getenv("MIDDLE") ? getenv("MIDDLE") : "";
    if (action == "gate")
        GPUCAP_REQUIRE("matmul.bf16");
    if (action == "typo")
        GPUCAP_REQUIRE("matmul.bf61");
    if (action == "fail thrice") {
        for (int i = 0; i < 3; i++)
            CHECK(false);
    }
    if (action == "fail and leak") {
        atexit([] { _exit(23); });
        FAIL();
    }
    if (action == "crash")
        abort();
    if (action == "vanish")
        _exit(0);
    if (action == "hang")
        pause();
    SECTION("sums") {
        const int sum = action == "fail" ? 3 : 2;
        CHECK(sum < 3);
    }
}

TEST_CASE("last bf16", "[b]") {
    std::ofstream("processes", std::ios::app) << getpid() << "\n";
}

TEST_CASE("-odd, \"name\" [x] <é> & a\\b ~*", "[c]") {
}
TEST_CASE("#hash", "[c]") {
}
TEST_CASE("exclude:this", "[c]") {
}
TEST_CASE("a name that is too long for one line of the list, where it would be wrapped in two",
          "[c]") {
}
TEST_CASE("may fail", "[c][!mayfail]") {
    GPUCAP_REQUIRE(getenv("MAY_FAIL_GATE") ? getenv("MAY_FAIL_GATE") : "true");
    CHECK(false);
}
TEST_CASE("should fail", "[.][!shouldfail]") {
    CHECK(true);
}
TEST_CASE("hidden", "[.]") {
    FAIL();
}
