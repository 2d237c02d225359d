#pragma once

namespace collbench {

// A hash of the sources. Unlike one of the program, it is the same wherever they were compiled.
// The build generates this function.
const char* source_fingerprint();

}  // namespace collbench
