#include "collbench/sources/layouts/matrix_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/workload.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/layouts/rows.hpp"
#include "collbench/sources/layouts/size_field.hpp"

namespace collbench {
namespace {

// Whether the cells are 0, 1, 2... or 1, 2, 3...
bool are_rank_numbers(std::span<const std::string> cells) {
  std::uint64_t next = !cells.empty() && cells.front() == "1" ? 1 : 0;
  return std::ranges::all_of(cells,
                             [&](const std::string& cell) { return parse_digits(cell) == next++; });
}

// Numbers are taken for labels only where the table would not be square with them.
void remove_labels(std::vector<TextRow>& rows) {
  const auto firsts = mapped(rows, [](const TextRow& row) { return std::string(row.cell(0)); });
  const std::size_t width = rows.back().cells.size();
  const bool has_corner =
      !looks_like_a_size(firsts.front()) || rows.front().cells.size() + 1 == width;
  const std::span numbered = std::span(firsts).last(std::min(width - 1, rows.size()));
  const bool has_labels = is_name(firsts.back()) ||
                          ((has_corner || width == rows.size() + 1) && are_rank_numbers(numbered));
  const std::size_t ranks = width - (has_labels ? 1 : 0);
  const std::span top = rows.front().cells;
  if (rows.size() == ranks + 1 && top.size() >= ranks && are_rank_numbers(top.last(ranks))) {
    rows.erase(rows.begin());
  }
  for (TextRow& row : rows) {
    row.cells.erase(row.cells.begin(), row.cells.begin() + (has_labels ? 1 : 0));
  }
}

std::vector<TextRow> square_table(const std::string& path, const std::string& text) {
  std::vector<TextRow> rows;
  for (TextRow& row : split_rows(text)) {
    row.cells = row.cells.size() == 1 ? split_list(row.text) : row.cells;
    // A title or a header of names may come first.
    if (!row.is_comment && !row.cells.empty() &&
        (!rows.empty() || looks_like_a_size(row.cells.back()))) {
      rows.push_back(std::move(row));
    }
  }
  if (!rows.empty()) {
    remove_labels(rows);
  }
  if (rows.empty()) {
    throw unreadable_file(path,
                          "no row ends in a size; give a row for each rank, with any label first "
                          "and then a size for each peer");
  }
  for (const TextRow& row : rows) {
    if (row.cells.size() != rows.size()) {
      throw InputError(
          at_line(path, row.line,
                  fmt::format("this row has {}, and the matrix has {}; make it square, with 0 for "
                              "a pair that sends nothing",
                              count_of(row.cells.size(), "size"), count_of(rows.size(), "row"))));
    }
  }
  return rows;
}

template <typename Read>
LayoutSpec matrix_of(const std::string& path, std::span<const TextRow> rows, Read read_amount) {
  SizeItem matrix{.text = "in the matrix", .line = rows.front().line, .matrix_rows = rows.size()};
  std::uint64_t total = 0;
  for (const TextRow& row : rows) {
    try {
      for (const std::string& cell : std::span(row.cells).first(rows.size())) {
        if (total += matrix.amounts.emplace_back(read_amount(cell)).value;
            total > kMaxLayoutBytes) {
          throw InputError("the matrix is past the limit of 2^53 bytes; use smaller sizes");
        }
      }
    } catch (const InputError& error) {
      throw InputError(at_line(path, row.line, error.what()));
    }
  }
  return {"", {std::move(matrix)}, path};
}

}  // namespace

LayoutSpec parse_matrix(const std::string& path, const std::string& text) {
  return matrix_of(path, square_table(path, text), [](const std::string& cell) {
    const SizeItem item = parse_size(plain_size(cell, {}));
    if (item.tensors != 1 || item.amounts.size() != 1) {
      throw InputError("{} is several sizes; write one for each pair", quote(cell));
    }
    return item.amounts.front();
  });
}

LayoutSpec parse_nccl_tests_matrix(const std::string& path, const std::string& text, double scale,
                                   int ranks) {
  std::vector<TextRow> rows = square_table(path, text);
  rows.resize(std::min(rows.size(), static_cast<std::size_t>(ranks)));
  return matrix_of(path, rows, [&](const std::string& cell) {
    const std::optional<double> number = parse_decimal(cell);
    if (!number) {
      throw InputError("{} is no number of bytes; write one such as 4096", quote(cell));
    }
    const auto bytes = static_cast<std::uint64_t>(std::min(*number * scale, 2.0 * kMaxLayoutBytes));
    return Amount{bytes - bytes % kShardAlignment, true};
  });
}

}  // namespace collbench
