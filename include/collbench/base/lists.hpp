// Operations on whole lists. C++20 cannot collect a view into a vector, and Clang 14 cannot compile
// libstdc++'s views at all.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <unordered_map>
#include <vector>

namespace collbench {

template <typename Items, typename Function>
using ResultFor =
    std::decay_t<std::invoke_result_t<Function, std::ranges::range_reference_t<Items>>>;

template <typename Items, typename Function>
auto mapped(Items&& items, Function function) {
  std::vector<ResultFor<Items, Function>> results;
  results.reserve(std::size(items));
  for (auto&& item : items) {
    results.push_back(std::invoke(function, item));
  }
  return results;
}

// The same for a function that gives an optional. Empty ones are left out.
template <typename Items, typename Function = std::identity>
auto present_in(const Items& items, Function function = {}) {
  std::vector<typename ResultFor<const Items, Function>::value_type> results;
  for (const auto& item : items) {
    if (auto result = std::invoke(function, item)) {
      results.push_back(std::move(*result));
    }
  }
  return results;
}

template <typename Items, typename Test>
auto filtered(const Items& items, Test test) {
  std::vector<std::ranges::range_value_t<Items>> kept;
  std::ranges::copy_if(items, std::back_inserter(kept), test);
  return kept;
}

template <typename Items, typename Function = std::identity>
auto sum_of(const Items& items, Function function = {}) {
  ResultFor<const Items, Function> sum{};
  for (const auto& item : items) {
    sum += std::invoke(function, item);
  }
  return sum;
}

template <typename Items, typename Test>
std::size_t count_where(const Items& items, Test test) {
  return static_cast<std::size_t>(std::ranges::count_if(items, test));
}

template <typename List, typename Items>
void append(List& list, const Items& more) {
  list.insert(list.end(), std::begin(more), std::end(more));
}

// These two leave out what the list already has.
template <typename Item>
void add_once(std::vector<Item>& list, std::type_identity_t<Item> item) {
  if (std::ranges::count(list, item) == 0) {
    list.push_back(std::move(item));
  }
}

template <typename Item>
void append_new(std::vector<Item>& list, const std::vector<Item>& more) {
  for (const Item& item : more) {
    add_once(list, item);
  }
}

// The items with each key, in the order in which the keys first appear.
template <typename Item, typename Key>
std::vector<std::vector<Item>> grouped_by(const std::vector<Item>& items, Key key) {
  std::unordered_map<ResultFor<const std::vector<Item>, Key>, std::size_t> places;
  std::vector<std::vector<Item>> groups;
  for (const Item& item : items) {
    const std::size_t place =
        places.try_emplace(std::invoke(key, item), groups.size()).first->second;
    (place == groups.size() ? groups.emplace_back() : groups[place]).push_back(item);
  }
  return groups;
}

// 0, 1, ... count - 1.
template <typename Number>
std::vector<Number> numbers_below(Number count) {
  std::vector<Number> numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), Number{0});
  return numbers;
}

}  // namespace collbench
