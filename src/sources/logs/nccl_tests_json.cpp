#include "collbench/sources/logs/nccl_tests_json.hpp"

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/tuning_variables.hpp"
#include "collbench/sources/files/json_items.hpp"
#include "collbench/sources/logs/nccl_tests_row.hpp"

namespace collbench {
namespace {

// nccl-tests writes the whole file as one line.
constexpr std::size_t kOnlyLine = 1;

// A value as the text table would show it. Roots, flags and NaN are written as strings.
std::string as_cell(const Json& value) {
  if (const auto number = whole_number(value)) {
    return std::to_string(*number);
  }
  return value.IsNull()     ? "N/A"
         : value.IsDouble() ? fmt::format("{:.6f}", value.GetDouble())
         : value.IsString() ? readable(trim(string_of(value)))
                            : json_text(value);
}

// The cells of the text table's row, so that both forms pass the same checks.
std::vector<std::string> cells_in(const Json& result) {
  std::vector<std::string> cells;
  for (const char* const key : {"size", "count", "type", "redop", "root"}) {
    cells.push_back(as_cell(member_of(result, key)));
  }
  for (const char* const placement : {"out_of_place", "in_place"}) {
    for (const char* const key : {"time", "alg_bw", "bus_bw", "nwrong"}) {
      cells.push_back(as_cell(member_of(member_of(result, placement), key)));
    }
  }
  return cells;
}

class JsonLogReader {
 public:
  explicit JsonLogReader(BenchmarkLog& log) : log_(log), table_(log.tables.back()) {}

  void read(std::string_view section, std::string_view key, const Json& item) {
    if (section == "args") {
      arguments_.push_back(as_cell(item));
    } else if (section == "env") {
      read_variable(as_cell(item));
    } else if (section == "config" && key == "devices") {
      read_devices(item);
    } else if (section == "config") {
      config_[std::string(key)] = as_cell(item);
    } else if (section == "results") {
      read_result(item);
    } else if (section == "out_of_bounds" && key == "okay") {
      table_.passed = as_cell(item) == "true";
    } else if (section == "errors" && !string_of(item).empty()) {
      error_ = fmt::format("NCCL's last error was {}", quote(string_of(item)));
    }
  }

  // `damage` says why the JSON could not be read to its end.
  void finish(const std::string& damage) {
    if (has_cpu_times_) {
      throw InputError("it has CPU times, and not the collective's; run the test without -C");
    }
    if (!arguments_.empty()) {
      table_.title = arguments_.front().substr(arguments_.front().rfind('/') + 1);
      table_.collective = program_in({table_.title, kOnlyLine});
      // A wrapper or a renamed program leaves the columns to tell the collective.
      table_.title = table_.collective || table_.title.ends_with("_perf") ? table_.title : "";
    }
    apply_settings();
    list_other_gpus();
    table_.is_cut_short = !table_.passed.has_value() || !damage.empty();
    if (table_.is_cut_short || table_.passed == false) {
      table_.failure = error_.empty() ? damage : error_;
    }
    if (!error_.empty() && !table_.is_cut_short) {
      log_.timing_warnings.push_back({"nccl_error", error_});
    }
  }

 private:
  std::uint64_t setting(const char* key) { return parse_digits(config_[key]).value_or(0); }

  // The number after the last use of an option, in any of the ways that getopt takes it.
  std::optional<std::uint64_t> argument(std::string_view letter, std::string_view name) const {
    const std::string text = joined(arguments_, " ");
    std::optional<std::uint64_t> found;
    bool is_next = false;
    for (const std::string_view word : split(text, ' ')) {
      if (std::exchange(is_next, word == letter || word == name)) {
        found = parse_digits(word);
      } else if (word.starts_with(letter) || word.starts_with(fmt::format("{}=", name))) {
        found = parse_digits(word.substr(word.starts_with(name) ? name.size() + 1 : letter.size()));
      }
    }
    return found;
  }

  void apply_settings() {
    table_.iterations = setting("iterations");
    table_.is_one_size = setting("minimum_bytes") == setting("maximum_bytes");
    table_.graph = setting("graph") > 0;
    // Only the arguments show the offset, and which of the blocking modes ran.
    table_.set_calls(setting("aggregated_iterations"), argument("-u", "--unalign").value_or(0));
    if (config_["blocking_collectives"] == "true") {
      table_.other_settings.emplace_back("blocking",
                                         std::to_string(argument("-z", "--blocking").value_or(1)));
    }
  }

  // The file holds the whole environment, which may have secrets.
  void read_variable(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos && is_tuning_variable(text.substr(0, equals))) {
      log_.record(text.substr(0, equals), text.substr(equals + 1));
    }
  }

  void read_devices(const Json& devices) {
    for (const Json& device : items_of(devices)) {
      if (const auto rank = whole_number(member_of(device, "rank")); rank && *rank < kMaxRanks) {
        table_.devices[*rank] = {
            {as_cell(member_of(device, "hostname")), as_cell(member_of(device, "device_info"))},
            whole_number(member_of(device, "group")).value_or(0),
            whole_number(member_of(device, "device")).value_or(0)};
      }
    }
  }

  // The file lists only the first GPU of each process. With -g or -t, the next ranks are its
  // others.
  void list_other_gpus() {
    const std::uint64_t gpus = std::min(setting("nthreads") * setting("ngpus"), kMostGpusOfAHost);
    for (const auto& first : std::map(table_.devices)) {
      LoggedDevice device = first.second;
      for (std::uint64_t gpu = 1; gpu < gpus && first.first + gpu < kMaxRanks; ++gpu) {
        ++device.number;
        table_.devices.try_emplace(first.first + gpu, device);
      }
    }
  }

  void read_result(const Json& result) {
    has_cpu_times_ |= find_member(member_of(result, "out_of_place"), "cpu_time") != nullptr;
    const std::vector<std::string> cells = cells_in(result);
    try {
      if (!parse_digits(cells[0]) || !parse_digits(cells[1])) {
        throw InputError("it lacks a size or a count");
      }
      LoggedRow row = parse_row(cells, table_, kCellsOfATime);
      row.line = kOnlyLine;
      log_.add_row(std::move(row));
    } catch (const InputError& error) {
      log_.leave_out(fmt::format("the result of size {}", cells[0]), error.what());
    }
  }

  BenchmarkLog& log_;
  LogTable& table_;
  std::vector<std::string> arguments_;
  std::map<std::string, std::string> config_;
  std::string error_;
  bool has_cpu_times_ = false;
};

// read_json_items passes over the numbers at the top level, and this is the only one needed.
std::optional<std::uint64_t> nccl_version_in(std::string_view start) {
  constexpr std::string_view kKey = "\"nccl_version\":";
  const std::size_t key = start.find(kKey);
  const std::string_view rest =
      key == std::string_view::npos ? "" : start.substr(key + kKey.size());
  const std::size_t end = rest.find_first_of(",}");
  return end == std::string_view::npos ? std::nullopt : parse_digits(trim(rest.substr(0, end)));
}

}  // namespace

bool is_nccl_tests_json(std::string_view start) {
  const auto has = [&](std::string_view key) { return start.find(key) != std::string_view::npos; };
  return trim(start).starts_with('{') && !has("\"benchmarks\"") && has("\"args\"") &&
         (has("\"env\"") || has("\"nthreads\""));
}

BenchmarkLog read_nccl_tests_json(InputStream& stream) {
  BenchmarkLog log{.tables = {{.line = kOnlyLine,
                               .tool = std::string(kNcclTestsJson),
                               .backend = "nccl",
                               .has_redop_column = true,
                               .has_root_column = true}}};
  if (const auto code = nccl_version_in(stream.start())) {
    log.record_nccl_version(*code);
  }
  JsonLogReader reader(log);
  std::string damage;
  try {
    read_json_items(stream, [&](std::string_view section) -> JsonItemReader {
      return [&reader, name = std::string(section)](std::string_view key, const Json& item) {
        reader.read(name, key, item);
      };
    });
  } catch (const InputError& error) {
    // A job that is killed leaves its file unfinished, and the results before the cut still hold.
    damage = split(error.what(), ';').front();
  }
  reader.finish(damage);
  return log;
}

}  // namespace collbench
