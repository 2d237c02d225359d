#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

// CTest sets RC_PARAMS, so that properties are tried on the same inputs in every run.

// RapidCheck's inRange starts narrow and widens; this uses the whole range from the first case.
template <typename T>
T any_in(T least, T most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(least, most + 1));
}
