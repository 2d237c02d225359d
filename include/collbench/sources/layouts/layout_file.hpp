#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/workload/layout.hpp"
#include "collbench/sources/layouts/size_field.hpp"

namespace collbench {

// The layouts of one file, as its readers find them. Every error names the file and a line.
class LayoutFile {
 public:
  // Tells JSON from text and CSV by the content. Throws InputError.
  LayoutFile(std::string path, std::string_view text);

  const std::vector<LayoutSpec>& layouts() const { return layouts_; }
  // What was left out or assumed.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // For the readers. A layout with no name is named after the file.
  void begin_layout(std::string_view name, std::size_t line);
  void add_size(std::string_view size, std::size_t line);
  // Returns whether a tensor of this name is really a total, and if so warns of it.
  bool leave_out_if_summary(std::string_view name, std::size_t line);
  // Warns of a column or key that is ignored but bears on the bytes, or refuses it.
  void mind_other_field(std::string_view heading, std::size_t line);
  void warn(std::size_t line, std::string_view message);
  [[noreturn]] void refuse(std::size_t line, std::string_view message) const;

  // Runs a step, and gives its InputError this line.
  template <typename Step>
  auto on_line(std::size_t line, Step step) const {
    try {
      return step();
    } catch (const InputError& error) {
      refuse(line, error.what());
    }
  }

 private:
  void end_layout() const;

  std::string path_;
  std::vector<LayoutSpec> layouts_;
  std::vector<std::string> warnings_;
  std::size_t layout_line_ = 1;
  std::uint64_t tensors_ = 0;
  bool warned_of_dtype_ = false;
};

void read_json_layouts(std::string_view text, LayoutFile& file);
void read_text_layouts(std::string_view text, LayoutFile& file);

}  // namespace collbench
