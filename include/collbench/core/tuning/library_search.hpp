// The races of --tune-library: for each size on its own, and for one setting over all of them.
#pragma once

#include <deque>
#include <map>

#include "collbench/core/measure/race.hpp"
#include "collbench/core/tuning/sizes.hpp"
#include "collbench/results/library_tuning.hpp"

namespace collbench {

// What to try for one of the library's functions.
struct FunctionSpace {
  std::vector<LibraryChoice> choices;  // Without CTAs. The default is the first.
  std::vector<std::string> safe_for_a_job;
};

struct LibrarySpace {
  std::map<std::string, FunctionSpace> functions;
  std::vector<std::string> ctas;
  bool takes_table = false;
};

struct LibraryWinners {
  std::vector<LibraryChoice> of_sizes;
  std::map<std::string, LibraryChoice> of_functions;  // They all have the same CTAs.
};

// All calls are collective over the world.
class LibrarySearch {
 public:
  LibrarySearch(Runner& runner, const Backend& backend, const Schedule& schedule)
      : runner_(runner), backend_(backend), schedule_(schedule) {}

  // No winner has a protocol, or else an algorithm, that has given wrong data at any size.
  LibraryWinners run(std::span<const SizeToTune> sizes, const LibrarySpace& space);

  std::size_t candidates() const { return tried_.size(); }
  const std::vector<LeftOutChoice>& left_out() const { return left_out_; }
  // For each banned protocol or algorithm, the first case that gave wrong data.
  const std::vector<CaseRecord>& with_wrong_data() const { return with_wrong_data_; }

 private:
  Candidate* candidate(const SizeToTune& size, const LibraryChoice& choice);
  LibraryWinners race_algorithms(std::span<const SizeToTune> sizes, const LibrarySpace& space);
  void race_ctas(std::span<const SizeToTune> sizes, const LibrarySpace& space,
                 LibraryWinners& winners);
  LibraryChoice race_alone(const std::function<Field()>& make_field);
  void note_outcomes();

  Runner& runner_;
  const Backend& backend_;
  Schedule schedule_;
  // Those of the current race.
  std::deque<Case> cases_;
  std::map<std::pair<const SizeToTune*, LibraryChoice>, Candidate> candidates_;
  std::set<LibraryChoice> tried_;
  std::vector<LibraryChoice> banned_;
  std::vector<LeftOutChoice> left_out_;
  std::vector<CaseRecord> with_wrong_data_;
};

// The case with that choice for all of its calls, or with a reason to skip it.
Case forced_to(Case spec, const LibraryChoice& choice, const Backend& backend);

// The choice with the algorithm and protocol that NCCL was seen to use under it, as a table needs
// both. Nothing if one of them stays unknown.
std::optional<LibraryChoice> spelled_out(LibraryChoice choice, std::span<const LibraryUse> uses);

}  // namespace collbench
