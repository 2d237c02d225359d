#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "collbench/app/link_options.hpp"
#include "collbench/app/nccl_tests_options.hpp"
#include "collbench/app/option_table.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/workload/errors.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

using Kind = OptionSpec::Kind;

// CLI11 wants them backwards, and would take the argument after `--option=` as its value.
std::vector<std::string> arguments_for_cli11(const std::vector<std::string>& command) {
  std::vector<std::string> arguments;
  for (const std::string& argument : std::span(command).subspan(1)) {
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      arguments.insert(arguments.end(), {argument.substr(0, argument.size() - 1), ""});
    } else {
      arguments.push_back(argument);
    }
  }
  std::reverse(arguments.begin(), arguments.end());
  return arguments;
}

std::string purpose_of(const Program& program) {
  return program.is_links
             ? "Times every pair of hosts in each direction, and names what is slow. On one host, "
               "every pair of ranks."
             : fmt::format("Times {} over layouts of tensors, each launched as one batch.",
                           describe(program.collective).name);
}

std::string examples_of(const Program& program) {
  if (program.is_links) {
    return "Examples:\n"
           "  mpirun -hosts a,b,c,d -np 4 bench_links --benchmark_out=links.json\n"
           "  mpirun -np 8 bench_links --sizes 256MiB";
  }
  return fmt::format(
      "Sizes: 4096 or 4K elements; 8MiB in bytes; 2560x7680 for a shape; "
      "256@320 for 256 tensors of 320;\n"
      "5/4/4 for a count on each rank (allgather, reducescatter).\n\n"
      "Examples:\n"
      "  mpirun -np 2 {0} --sizes 2457600,960,3@320 --benchmark_out=run.json\n"
      "  mpirun -np 8 {0} --layout gpt-layer --strategy all -d bf16\n"
      "  mpirun -np 8 {0} --layout gpt-layer --tune\n"
      "  mpirun -np 8 {0} --compat nccl-tests -b 8 -e 128M -f 2 -g 1",
      program.name());
}

// CLI11 finds the options. Their values are taken as text and read by option_values, because its
// own conversions accept forms such as 0x10 and 010.
class Parser {
 public:
  Parser(const Program& program, bool compat)
      : program_(program), app_(purpose_of(program), program.name()) {
    parsed_.options.collective = program.collective;
    if (program.is_links) {
      use_link_defaults(parsed_.options);
    } else if (compat) {
      use_nccl_tests_defaults(parsed_.options);
    }
    app_.allow_extras();  // CLI11 would list them backwards.
    app_.get_formatter()->column_width(40);
    app_.set_version_flag("--version", "collbench " + version());
    app_.footer(examples_of(program));
    std::vector<OptionGroup> groups =
        program.is_links ? link_option_table(parsed_) : option_table(parsed_);
    if (!program.is_links) {
      groups.push_back(nccl_tests_flags(parsed_));
    }
    for (const OptionGroup& group : groups) {
      for (const OptionSpec& spec : group.options) {
        add(spec)->group(group.title);
      }
    }
  }

  Options parse(const std::vector<std::string>& command, int job_ranks) {
    try {
      std::vector<std::string> arguments = arguments_for_cli11(command);
      app_.parse(arguments);
    } catch (const CLI::CallForHelp&) {
      return {.reply = app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return {.reply = std::string(version.what()) + "\n"};
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{}; see {} --help", error.what(), program_.name()));
    }
    if (const auto extras = app_.remaining(); !extras.empty()) {
      throw InputError(fmt::format("not expected: {}; see {} --help", quote(shell_join(extras)),
                                   program_.name()));
    }
    require_one_gpu_each(parsed_, command, job_ranks);
    settle(parsed_, program_);
    return parsed_.options;
  }

 private:
  CLI::Option* add(const OptionSpec& spec) {
    const std::string name = spec.long_name();
    const auto read = [this, name, spec](const std::string& text) {
      try {
        parsed_.given.insert(name);
        spec.read(text);
      } catch (const InputError& error) {
        const std::string flag =
            spec.names.starts_with("--") ? name : fmt::format("{:.2}, {}", spec.names, name);
        throw InputError(
            fmt::format("{}: {}", is_from_environment(name, text) ? environment_name(name) : flag,
                        error.what()));
      }
    };
    if (spec.kind == Kind::flag) {
      const auto read_flag = [read](std::int64_t wanted) { read(wanted > 0 ? "1" : "0"); };
      return app_.add_flag_function(spec.names, read_flag, spec.help)
          ->envname(environment_name(name));
    }
    const auto read_all = [read](const CLI::results_t& values) {
      read(fmt::format("{}", fmt::join(values, ",")));
      return true;
    };
    CLI::Option* const option = app_.add_option(spec.names, read_all, spec.help);
    if (spec.kind == Kind::each) {
      option->trigger_on_parse();
    } else if (parsed_.options.compat && !name.starts_with("--benchmark_")) {
      // As with the getopt of nccl-tests, whose scripts put overrides after their defaults.
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    } else if (spec.kind == Kind::list) {
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
    return option->envname(environment_name(name))->type_name(spec.value);
  }

  Program program_;
  CLI::App app_;
  ParsedOptions parsed_;
};

}  // namespace

Options parse_command_line(const Program& program, const std::vector<std::string>& command,
                           int job_ranks) {
  return Parser(program, asks_for_compat(command)).parse(command, job_ranks);
}

}  // namespace collbench
