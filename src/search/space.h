// The values that a search may give to the settings. A place from 0 to 1 stands for each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiment/resolution.h"

namespace helmholtz {

struct SearchAxis {
  std::string name;
  std::vector<std::string> listed;  // empty for a range
  double low = 0;
  double high = 0;
  bool logarithmic = false;
  bool whole = false;  // the option takes only whole numbers

  bool operator==(const SearchAxis&) const = default;

  std::string value_at(double place) const;
  std::optional<double> place_of(const std::string& value) const;  // nothing if it lies outside
  double size() const;                                             // infinite for real numbers
  std::string text() const;                                        // as `parse_axis` takes it
};

// NAME=A,B or NAME=LOW:HIGH or NAME=log:LOW:HIGH
SearchAxis parse_axis(std::string_view text);

using Point = std::vector<double>;  // a place on each axis

struct SearchSpace {
  std::vector<SearchAxis> axes;
  Point start;  // the first trial, near which the others are likelier

  bool has(const std::string& name) const;
  Assignments values_at(const Point& point) const;
  Point point_of(const Assignments& values) const;  // at the start where there is no value
  std::vector<std::string> texts() const;
};

}  // namespace helmholtz
