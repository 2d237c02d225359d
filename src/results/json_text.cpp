#include "collbench/results/json_text.hpp"

#include "collbench/results/google_benchmark.hpp"

namespace collbench {

ResultNode benchmarks_of(const std::vector<Row>& rows, std::size_t repetitions) {
  ResultNode benchmarks = ResultNode::parse(rows_as_json(rows, repetitions)).at("benchmarks");
  // The reporter's trip through seconds can move a median just outside its own interval.
  for (std::size_t number = 0; number < rows.size(); ++number) {
    benchmarks[number]["real_time"] = rows[number].real_time;
    benchmarks[number]["cpu_time"] = rows[number].cpu_time;
  }
  return benchmarks;
}

std::string on_one_line(const ResultNode& value) {
  return value.dump(-1, ' ', false, ResultNode::error_handler_t::replace);
}

// NOLINTNEXTLINE(misc-no-recursion): the document is our own, and six levels deep.
void write_node(std::string& out, const ResultNode& value, std::size_t indent) {
  if (!value.is_structured() || value.empty() ||
      (value.is_array() && !value.front().is_structured() && !value.front().is_string())) {
    out += on_one_line(value);
    return;
  }
  out += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    out += item == value.begin() ? "\n" : ",\n";
    out.append(indent + 2, ' ');
    if (value.is_object()) {
      out += on_one_line(item.key()) + ": ";
    }
    write_node(out, item.value(), indent + 2);
  }
  out += '\n';
  out.append(indent, ' ');
  out += value.is_array() ? ']' : '}';
}

}  // namespace collbench
