#pragma once

#include "collbench/app/options/option_values.hpp"
