#pragma once

#include "collbench/app/cases.hpp"
