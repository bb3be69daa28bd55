// Charts as SVG, each with its numbers.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "analysis/statistics.h"
#include "formats/table.h"

namespace helmholtz {

constexpr size_t kMostSeries = 7;  // there are no more colours that everyone can tell apart

struct Chart {
  std::string svg;
  Table numbers;
};

struct Series {
  std::string label;
  std::vector<double> x;
  std::vector<Estimate> y;  // `low` to `high` is drawn as a band
  bool joined = true;       // else the points are dots, and an interval is a stroke
};

struct ChartAxes {
  std::string x;
  std::string y = {};
  double optimum = kNotANumber;  // drawn as a dashed line
  bool logarithmic_x = false;
  bool y_from_zero = false;
  // Points beyond these lie on the chart's edge, so that a few cannot flatten the others.
  double y_least = -HUGE_VAL;
  double y_most = HUGE_VAL;
};

Chart line_chart(const std::vector<Series>& series, const ChartAxes& axes);

// One row for each label: a dot for each value, and an estimate with its interval. A row without
// values is drawn as a bar from zero.
struct ChartRow {
  std::string label;
  Estimate estimate;
  std::vector<double> values = {};
};
Chart row_chart(const std::vector<ChartRow>& rows, const ChartAxes& axes);

// For HTML and SVG alike.
std::string escaped(std::string_view text);

}  // namespace helmholtz
