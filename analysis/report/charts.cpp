#include "analysis/report/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace helmholtz {
namespace {

// Okabe and Ito's palette.
constexpr std::array<const char*, kMostSeries> kColours{"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                                                        "#E69F00", "#56B4E9", "#000000"};
constexpr double kWidth = 860;
constexpr double kRightMargin = 30;
constexpr double kLetter = 7.2;  // a generous width of one, in pixels
constexpr size_t kLongestLabel = 110;

std::string tick_label(double value, double step) {
  if (std::abs(value) < step / 1000) return "0";
  if (std::abs(value) >= 1e10) return fmt::format("{:.3g}", value);
  if (std::abs(value) >= 1e6 && step >= 1e4) return fmt::format("{:g}M", value / 1e6);
  return std::abs(value) >= 1e3 && step >= 1e3 ? fmt::format("{:g}k", value / 1e3)
                                               : fmt::format("{:.8g}", value);
}

// Takes values to pixels.
class Scale {
 public:
  Scale(std::vector<double> values, double from, double to, bool logarithmic = false)
      : from_(from), to_(to), logarithmic_(logarithmic) {
    std::erase_if(values, [&](double value) { return !std::isfinite(warp(value)); });
    if (values.empty()) values = {1};
    const auto [least, most] = std::ranges::minmax(values);
    const double range = warp(most) - warp(least);
    const double margin = range > 1e-6 * std::abs(warp(most))
                              ? range / 25
                              : std::max(1.0, std::abs(warp(most)) / 100);
    low_ = warp(least) - (least == 0 && range > 0 ? 0 : margin);
    high_ = warp(most) + margin;
  }

  double operator()(double value) const {
    return std::lerp(from_, to_, std::clamp((warp(value) - low_) / (high_ - low_), 0.0, 1.0));
  }

  // At round numbers.
  std::vector<std::pair<double, std::string>> ticks() const {
    std::vector<std::pair<double, std::string>> result;
    if (logarithmic_ && high_ - low_ < 3) return ticks_within_decades();
    const double rough = (high_ - low_) / 7;
    double step = std::pow(10, std::floor(std::log10(rough)));
    step *= rough / step > 5 ? 10 : (rough / step > 2 ? 5 : 2);
    if (logarithmic_) step = std::ceil(step);
    for (auto count = int64_t(std::ceil(low_ / step)); double(count) * step <= high_; ++count) {
      const double value = logarithmic_ ? std::pow(10, double(count) * step) : double(count) * step;
      result.emplace_back((*this)(value), tick_label(value, logarithmic_ ? value : step));
    }
    return result;
  }

 private:
  std::vector<std::pair<double, std::string>> ticks_within_decades() const {
    const std::vector<double> digits =
        high_ - low_ < 1 ? std::vector{1.0, 1.5, 2.0, 3.0, 5.0, 7.0} : std::vector{1.0, 2.0, 5.0};
    std::vector<std::pair<double, std::string>> result;
    for (auto decade = int(std::floor(low_)); decade <= high_; ++decade) {
      for (const double digit : digits) {
        const double value = digit * std::pow(10, decade);
        if (warp(value) >= low_ && warp(value) <= high_)
          result.emplace_back((*this)(value), tick_label(value, std::pow(10, decade)));
      }
    }
    return result;
  }

  double warp(double value) const { return logarithmic_ ? std::log10(value) : value; }

  double from_;
  double to_;
  bool logarithmic_;
  double low_ = 0;
  double high_ = 1;
};

std::string text(double x, double y, std::string_view words, const char* anchor,
                 const std::string& more = "") {
  std::string shown(words);
  if (words.size() > kLongestLabel) {
    const auto starts_letter = [](char c) { return (c & 0xC0) != 0x80; };  // in UTF-8
    shown.replace(shown.begin(),
                  std::find_if(shown.end() - kLongestLabel, shown.end(), starts_letter), "...");
  }
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y + 4,
                     anchor, more, escaped(shown));
}

std::string line(double x1, double y1, double x2, double y2, const char* colour, double width,
                 bool dashed = false) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{}"{}/>)",
                     x1, y1, x2, y2, colour, width, dashed ? R"( stroke-dasharray="6 4")" : "");
}

std::string dot(double x, double y, double radius, const char* colour, double opacity) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" opacity="{}"/>)", x, y,
                     radius, colour, opacity);
}

std::string x_axis(const Scale& x, double left, double top, double bottom,
                   const std::string& title) {
  std::string svg = line(left, bottom, kWidth - kRightMargin, bottom, "#555", 1);
  for (const auto& [place, label] : x.ticks())
    svg +=
        line(place, top, place, bottom, "#e6e6e6", 1) + text(place, bottom + 14, label, "middle");
  return svg + text((left + kWidth - kRightMargin) / 2, bottom + 36, title, "middle");
}

std::string document(double height, const std::string& body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" )"
      R"(font-family="sans-serif" font-size="13" fill="#222"><rect width="100%" height="100%" fill="#fff"/>{2}</svg>)",
      kWidth, height, body);
}

std::string draw_series(const Series& series, const Scale& x, const Scale& y, const char* colour) {
  std::string middle;
  std::string upper;
  std::string lower;
  std::string dots;
  for (size_t i = 0; i < series.x.size(); ++i) {
    const Estimate& value = series.y[i];
    if (!std::isfinite(value.value)) continue;
    const auto point = [&](double height) {
      return fmt::format("{:.1f},{:.1f} ", x(series.x[i]), y(height));
    };
    if (!series.joined) {
      dots += dot(x(series.x[i]), y(value.value), 4, colour, 0.7);
      if (!std::isnan(value.low))
        dots += line(x(series.x[i]), y(value.low), x(series.x[i]), y(value.high), colour, 1);
      continue;
    }
    middle += point(value.value);
    if (series.x.size() <= 25) dots += dot(x(series.x[i]), y(value.value), 3, colour, 1);
    if (std::isnan(value.low)) continue;
    upper += point(value.high);
    lower.insert(0, point(value.low));
  }
  return fmt::format(
      R"(<polygon points="{0}{1}" fill="{3}" opacity="0.18"/><polyline points="{2}" fill="none" stroke="{3}" stroke-width="2"/>{4})",
      upper, lower, middle, colour, dots);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    const bool control = std::iscntrl(static_cast<unsigned char>(c)) != 0 && c != '\n';
    result += special ? fmt::format("&#{};", int(c)) : std::string(1, control ? ' ' : c);
  }
  return result;
}

Chart line_chart(const std::vector<Series>& series, const ChartAxes& axes) {
  constexpr double kLeft = 80;
  constexpr double kTop = 12;
  constexpr double kBottom = 320;
  Chart chart;
  std::vector<double> xs;
  std::vector<double> ys{axes.optimum, axes.y_from_zero ? 0 : kNotANumber};
  for (const Series& one : series) {
    for (size_t i = 0; i < one.x.size(); ++i) {
      xs.push_back(one.x[i]);
      ys.insert(ys.end(), {one.y[i].value, one.y[i].low, one.y[i].high});
      chart.numbers.add_row({{"series", one.label},
                             {axes.x, one.x[i]},
                             {axes.y, one.y[i].value},
                             {"low", one.y[i].low},
                             {"high", one.y[i].high}});
    }
  }
  for (double& value : ys) value = std::clamp(value, axes.y_least, axes.y_most);
  const Scale x(xs, kLeft, kWidth - kRightMargin, axes.logarithmic_x);
  const Scale y(ys, kBottom, kTop);
  std::string svg = x_axis(x, kLeft, kTop, kBottom, axes.x);
  for (const auto& [place, label] : y.ticks()) {
    svg += line(kLeft, place, kWidth - kRightMargin, place, "#e6e6e6", 1) +
           text(kLeft - 8, place, label, "end");
  }
  svg += text(-(kTop + kBottom) / 2, 12, axes.y, "middle", R"svg(transform="rotate(-90)")svg");

  // The key has a line of its own for each entry, under the chart, where nothing can cover it.
  double height = kBottom + 62;
  const auto key = [&](const std::string& label, const char* colour, bool dashed) {
    svg += line(kLeft, height, kLeft + 26, height, colour, dashed ? 1.5 : 3, dashed) +
           text(kLeft + 34, height, label, "start");
    height += 19;
  };
  for (size_t s = 0; s < series.size(); ++s) {
    svg += draw_series(series[s], x, y, kColours[s % kMostSeries]);
    if (series.size() == 1) continue;
    if (!series[s].joined) svg += dot(kLeft + 13, height, 4, kColours[s % kMostSeries], 0.7);
    key(series[s].label, series[s].joined ? kColours[s % kMostSeries] : "none", false);
  }
  if (!std::isnan(axes.optimum)) {
    svg += line(kLeft, y(axes.optimum), kWidth - kRightMargin, y(axes.optimum), "#555", 1.5, true);
    key("optimum, " + readable(axes.optimum), "#555", true);
  }
  chart.svg = document(height - 8, svg);
  return chart;
}

Chart row_chart(const std::vector<ChartRow>& rows, const ChartAxes& axes) {
  Chart chart;
  std::vector<double> xs{axes.optimum};
  size_t longest = 0;
  for (const ChartRow& row : rows) {
    xs.insert(xs.end(), row.values.begin(), row.values.end());
    xs.insert(xs.end(), {row.estimate.value, row.estimate.low, row.estimate.high,
                         row.values.empty() ? 0 : kNotANumber});
    longest = std::max(longest, row.label.size());
    chart.numbers.add_row({{"label", row.label},
                           {axes.x, row.estimate.value},
                           {"low", row.estimate.low},
                           {"high", row.estimate.high}});
  }
  // Long labels stand above their rows, and short ones beside them.
  const bool beside = longest <= 36;
  const double left = beside ? 24 + kLetter * double(longest) : 30;
  const double pitch = beside ? 32 : 48;
  const double top = std::isnan(axes.optimum) ? 6 : 26;
  const double bottom = top + pitch * double(rows.size());
  const Scale x(xs, left, kWidth - kRightMargin);
  std::string svg = x_axis(x, left, top, bottom, axes.x);
  if (!std::isnan(axes.optimum)) {
    svg += line(x(axes.optimum), top, x(axes.optimum), bottom, "#555", 1.5, true) +
           text(x(axes.optimum), 12, "optimum", "middle");
  }
  for (size_t r = 0; r < rows.size(); ++r) {
    const auto& [label, estimate, values] = rows[r];
    const double y = top + pitch * double(r + 1) - 16;
    svg += beside ? text(left - 10, y, label, "end")
                  : text(left, y - 22, label, "start",
                         R"(stroke="#fff" stroke-width="5" paint-order="stroke")");
    if (std::isnan(estimate.value)) continue;
    if (values.empty()) svg += line(x(0), y, x(estimate.value), y, kColours[0], 16);
    for (size_t i = 0; i < values.size(); i += 1 + values.size() / 500) {
      const double scatter = values.size() > 1 ? 18 * (std::fmod(double(i) * 0.618, 1) - 0.5) : 0;
      svg += dot(x(values[i]), y + scatter, 3, kColours[0], 0.45);
    }
    if (!std::isnan(estimate.low))
      svg += line(x(estimate.low), y, x(estimate.high), y, kColours[1], 3);
    if (values.size() > 1)
      svg += line(x(estimate.value), y - 11, x(estimate.value), y + 11, kColours[1], 2.5);
  }
  chart.svg = document(bottom + 52, svg);
  return chart;
}

}  // namespace helmholtz
