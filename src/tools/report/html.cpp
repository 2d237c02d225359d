#include "collbench/tools/report/html.hpp"

#include <fmt/format.h>

#include "collbench/results/figure.hpp"

namespace collbench {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    constexpr std::string_view kSpecial = "&<>\"'";
    if (kSpecial.find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

std::string hover(std::string_view text) {
  return fmt::format("<title>{}</title>", escaped(text));
}

std::string shortened(std::string_view text, std::size_t letters) {
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80U) {  // Not inside a UTF-8 letter.
      starts.push_back(at);
    }
  }
  if (starts.size() <= letters) {
    return std::string(text);
  }
  return fmt::format("{}…{}", text.substr(0, starts[letters / 2]),
                     text.substr(starts[starts.size() - (letters - 1) / 2]));
}

std::string section(std::string_view id, std::string_view heading, std::string_view explanation,
                    std::string_view html) {
  return html.empty()
             ? ""
             : fmt::format(
                   "<section id=\"{}\"><h2>{}</h2><p class=\"aside\">{}</p>\n{}</section>\n", id,
                   escaped(heading), escaped(explanation), html);
}

std::string svg_figure(std::string_view caption, Canvas canvas, std::string_view html,
                       std::string_view legend_html) {
  return fmt::format(
      "<figure style=\"width:{1:.0f}px\"><figcaption>{0}</figcaption>"
      "<svg viewBox=\"0 0 {1:.0f} {2:.0f}\" role=\"img\" "
      "aria-label=\"{0}\">\n{3}</svg>{4}</figure>\n",
      escaped(caption), canvas.width, canvas.height, html, legend_html);
}

std::string html_table(std::span<const Cells> rows, std::size_t text_columns,
                       const std::vector<bool>& marked) {
  if (rows.size() < 2) {
    return "";
  }
  std::string html = "<div class=\"scroll\"><table>";
  for (std::size_t row = 0; row < rows.size(); ++row) {
    html += row < marked.size() && marked[row] ? "<tr class=\"marked\">" : "<tr>";
    for (std::size_t column = 0; column < rows[row].size(); ++column) {
      html +=
          fmt::format("<{0}{1}>{2}</{0}>", row == 0 ? "th" : "td",
                      column < text_columns ? "" : " class=\"number\"", escaped(rows[row][column]));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string left_out_note(std::size_t shown, std::size_t total, std::string_view what) {
  return shown >= total ? ""
                        : fmt::format("<p class=\"aside\">This shows {} of {} {}.</p>\n", shown,
                                      total, escaped(what));
}

std::string time_text(double microseconds) {
  const TimeUnit unit = TimeUnit::suiting(microseconds);
  return unit.figure(microseconds) + " " + std::string(unit.name == "us" ? "µs" : unit.name);
}

}  // namespace collbench
