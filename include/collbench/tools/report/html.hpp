// Builds markup. Parameters named `html` are inserted as they are, and all others are escaped.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/results/columns.hpp"

namespace collbench {

std::string escaped(std::string_view text);

// The tooltip of an SVG shape, to be placed inside its element.
std::string hover(std::string_view text);

// Cuts a longer text down to `letters` by replacing its middle with an ellipsis.
std::string shortened(std::string_view text, std::size_t letters);

// A section without content is left out, heading and all.
std::string section(std::string_view id, std::string_view heading, std::string_view explanation,
                    std::string_view html);

struct Canvas {
  double width;
  double height;
};

std::string svg_figure(std::string_view caption, Canvas canvas, std::string_view html,
                       std::string_view legend_html = "");

// The first row is the header. Rows that `marked` flags stand out.
std::string html_table(std::span<const Cells> rows, std::size_t text_columns,
                       const std::vector<bool>& marked = {});

// "This shows 12 of 40 charts.", or nothing if all are shown.
std::string left_out_note(std::size_t shown, std::size_t total, std::string_view what);

// Draws only the first `most` charts of a section, and counts the others for a note.
class FirstCharts {
 public:
  explicit FirstCharts(std::size_t most) : most_(most) {}

  template <typename Draw>
  void add(Draw draw) {
    if (++total_ <= most_) {
      html_ += draw();
    }
  }

  std::string html(std::string_view what) const {
    return html_ + left_out_note(most_, total_, what);
  }

 private:
  std::size_t most_;
  std::size_t total_ = 0;
  std::string html_;
};

// Such as "48.20 us" or "4.845 ms".
std::string time_text(double microseconds);

}  // namespace collbench
