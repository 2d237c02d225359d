// Temporary: the old names, until the conformance suite and bench_kernels use the new ones.
#pragma once

#include "collbench/app/options/request.hpp"

namespace collbench {

struct Options : Request {
  Options(Request request) : Request(std::move(request)) {}

  std::shared_ptr<const Model> model;
  std::vector<TracedOperation> traced;
};

inline Request parse_command_line(CollectiveId id, const std::vector<std::string>& command) {
  return parse_command_line(Program::of(id), command);
}

}  // namespace collbench
