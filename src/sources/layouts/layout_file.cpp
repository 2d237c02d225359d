#include "collbench/sources/layouts/layout_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/layouts/formats.hpp"

namespace collbench {
namespace {

constexpr std::string_view kListingMark = "# Layouts: a name, a tab and the sizes";
constexpr std::size_t kMaxLayoutNameBytes = 200;  // As check_layout_name has it.

// Reads what format_layouts writes, and returns nothing for any other text. Lines such as
// `a<TAB>100` could also be the tensors of one layout. They count as layouts under kListingMark, or
// if they are named as a model's units are: `root` or `buckets`, and then numbered blocks.
std::vector<WrittenLayout> read_listing(std::string_view text) {
  const bool is_marked = text.starts_with(kListingMark);
  if (!is_marked && !text.starts_with("root\t") && !text.starts_with("buckets\t")) {
    return {};
  }
  std::vector<WrittenLayout> layouts;
  const std::vector<std::string_view> lines =
      split(text.substr(0, text.find_last_not_of('\n') + 1), '\n');
  for (std::size_t at = is_marked ? 1 : 0; at < lines.size(); ++at) {
    const std::vector<std::string_view> cells = split(lines[at], '\t');
    const std::string name(cells[0]);
    const bool is_block = !name.starts_with('#') && parse_digits(split(name, '.').back());
    if (cells.size() != 2 || cells[1].find_first_not_of("0123456789,") != std::string::npos ||
        (at > 0 && !is_marked && !is_block)) {
      return {};
    }
    // A unit's name comes from its tensors', and need not be fit for a part of a case's name.
    layouts.push_back(
        {at + 1, as_name_part(name, fmt::format("unit-{}", layouts.size()), kMaxLayoutNameBytes)});
    for (const std::string_view size : split(cells[1], ',')) {
      layouts.back().tensors.push_back({.line = at + 1, .size = std::string(size)});
    }
  }
  return layouts;
}

std::vector<WrittenLayout> read_any_format(std::string_view text, LineNotes& notes) {
  if (trim(text).starts_with('[') || starts_as_json(text)) {
    return read_json_layouts(text, notes);
  }
  std::vector<WrittenLayout> layouts = read_listing(text);
  return layouts.empty() ? read_text_layouts(text, notes) : layouts;
}

LayoutSpec parse_written(const WrittenLayout& layout, const std::string& path) {
  if (layout.tensors.empty()) {
    throw LineError(layout.line,
                    "no sizes were found; write one on each line, or give a CSV column or a JSON "
                    "list the name `sizes`");
  }
  if (!layout.name.empty()) {
    on_line(layout.line, [&] { check_layout_name(layout.name); });
  }
  LayoutSpec spec{.name = layout.name, .file = path};
  std::uint64_t count = 0;
  for (const WrittenTensor& tensor : layout.tensors) {
    on_line(tensor.line, [&] {
      SizeItem& item = spec.items.emplace_back(parse_size(plain_size(tensor.size, tensor.field)));
      item.line = tensor.line;
      count_tensors(count, item);
    });
  }
  return spec;
}

}  // namespace

LayoutFile::LayoutFile(const std::string& path, std::string_view text) try {
  LineNotes notes;
  std::vector<WrittenLayout> written = read_any_format(text, notes);
  if (written.size() > kMaxCases) {
    throw LineError(written[kMaxCases].line,
                    "the layouts are past the limit of {} cases; split the file", kMaxCases);
  }
  // A file with no layout is refused as one whose layout has no sizes.
  written.resize(std::max<std::size_t>(written.size(), 1));
  layouts = mapped(written, [&](const WrittenLayout& each) { return parse_written(each, path); });
  warnings =
      mapped(notes, [&](const auto& note) { return at_line(path, note.first, note.second); });
} catch (const LineError& error) {
  throw InputError(at_line(path, error.line, error.what()));
}

std::string format_layouts(const std::vector<Layout>& layouts) {
  std::string text;
  for (const Layout& layout : layouts) {
    text += fmt::format("{}\t{}\n", layout.name,
                        joined(mapped(layout.sizes, &TensorSize::largest), ","));
  }
  // Scripts cut these lines at the tab, so the mark is added only where they would be misread.
  try {
    const LayoutFile file("", text);
    if (file.warnings.empty() &&
        std::ranges::equal(file.layouts, layouts, {}, &LayoutSpec::name, &Layout::name)) {
      return text;
    }
  } catch (const InputError&) {
    // They cannot be read at all without it.
  }
  return fmt::format("{}\n{}", kListingMark, text);
}

}  // namespace collbench
