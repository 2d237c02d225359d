#include "collbench/base/cli/version.hpp"

#include <fmt/format.h>

namespace collbench {

std::string version() {
  return std::string(build_facts().version);
}

std::string version_text(const std::vector<VersionLine>& more) {
  const BuildFacts build = build_facts();
  std::vector<VersionLine> lines{
      {"build", fmt::format("{}, sources {}, {}, {}", build.type, source_fingerprint(),
                            build.compiler, build.processor)},
      {"libraries", std::string(build.libraries)},
      {"launcher", std::string(build.launcher)}};
  lines.insert(lines.end(), more.begin(), more.end());
  std::string text = fmt::format("collbench {}\n", build.version);
  for (const VersionLine& line : lines) {
    text += fmt::format("  {:<10} {}\n", line.label, line.text);
  }
  return text;
}

}  // namespace collbench
