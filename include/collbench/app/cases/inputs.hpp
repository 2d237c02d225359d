// What the cases are made from, besides the request. Rank 0 reads the files and shares their
// contents, so the other hosts need no copy.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collbench/app/options/request.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

struct Inputs {
  std::shared_ptr<const Partition> partition;
  int own_rank = 0;  // Within its group. An idle rank stands in for the first.
  std::map<std::string, std::vector<LayoutSpec>> layouts_of_file;
  std::vector<LayoutSpec> matrices;
  std::optional<Model> model;
  std::shared_ptr<const TrainingStep> traced_step;  // From a trace or a step file.
  std::vector<std::string> notes;  // The request's and the files'. Only rank 0 has them all.
};

// Every file that the request may read.
std::vector<std::string> input_files(const Request& request);

// Collective. Throws InputError on every rank.
Inputs read_inputs(const Request& request, const World& world);

}  // namespace collbench
