// What this build is, for --version and for result files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collbench {

struct BuildFacts {
  std::string_view version;
  std::string_view type;
  std::string_view compiler;
  std::string_view processor;
  std::string_view libraries;
  std::string_view launcher;
};

// The build generates these two. The fingerprint is a hash of the sources: unlike one of the
// program, it is the same wherever they were compiled.
BuildFacts build_facts();
const char* source_fingerprint();

std::string version();

struct VersionLine {
  std::string_view label;
  std::string text;
};

// `collbench VERSION` on a line of its own, the build, and then `more`.
std::string version_text(const std::vector<VersionLine>& more = {});

}  // namespace collbench
