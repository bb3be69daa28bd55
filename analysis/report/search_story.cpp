// A search: how it went, and which settings mattered.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "analysis/report/report.h"
#include "analysis/summary_tables.h"
#include "core/numbers.h"
#include "core/text.h"
#include "search/surrogate.h"

namespace helmholtz {
namespace {

// Fewer would leave the surrogate little but its prior.
constexpr size_t kFewestForImportances = 8;

struct EndedHeat {
  size_t trial = 0;
  size_t round = 0;
  double cost = 0;
  double cpu_seconds = 0;
  uint64_t steps = 0;
  Assignments values;  // its trial's
  Assignments used;    // in this round, with its steps
};

// The figure that the search goes by, with its unit once a run has one.
Figure criterion_in(const Survey& heats) {
  const std::string name = criterion_of(heats.study.variants[0].settings).figure;
  for (const RunRecord& run : heats.runs) {
    if (!run.results.contains("valid")) continue;
    if (const Figure* figure = find_figure(run.results.at("valid").figures, name)) return *figure;
  }
  return {name};
}

// In the order in which one worker takes them: each straight after the last run of its group.
std::vector<EndedHeat> ended_heats(Tournament& tournament, const Survey& heats) {
  std::map<std::pair<size_t, size_t>, EndedHeat> by_turn;
  std::vector<Heat> all = heats_of(tournament.search.trials);
  std::ranges::sort(all);
  for (size_t h = 0; h < all.size(); ++h) {
    const Heat heat = all[h];
    const std::optional<double> cost = tournament.cost_of(heat);
    if (!cost) continue;
    size_t last_trial = heat.place + 1;
    for (size_t round = 0; round < heat.round; ++round)
      last_trial *= entrants_of(tournament.search.trials, round) > 0 ? kGroupSize : 1;
    const size_t trial = tournament.trial_in(heat).value_or(0);
    by_turn[{std::min(last_trial, tournament.search.trials), heat.round}] = {
        trial,
        heat.round,
        *cost,
        heats.runs[h].cpu_seconds,
        heats.runs[h].progress.total,
        *tournament.values_of(trial),
        tournament.values_in(heat)};
  }
  std::vector<EndedHeat> ended;
  ended.reserve(by_turn.size());
  for (auto& [turn, heat] : by_turn) ended.push_back(std::move(heat));
  return ended;
}

// A series for each round, with a dot for each finished run for which `x_of` gives a number.
template <class XOf>
std::vector<Series> dots_by_round(const std::vector<EndedHeat>& ended, FigureKind kind,
                                  const XOf& x_of) {
  std::vector<Series> rounds;
  for (size_t round = 0; round < kRounds; ++round)
    rounds.push_back({fmt::format("round {}", round + 1), {}, {}, false});
  for (const EndedHeat& heat : ended) {
    const double x = x_of(heat);
    if (std::isnan(x) || std::isinf(heat.cost)) continue;
    rounds[heat.round].x.push_back(x);
    rounds[heat.round].y.push_back({kind.as_cost(heat.cost)});
  }
  std::erase_if(rounds, [](const Series& dots) { return dots.x.empty(); });
  return rounds;
}

// Costs over four times as far from the best as the median is go to the edge.
ChartAxes axes_for(const std::vector<EndedHeat>& ended, const Figure& figure) {
  std::vector<double> costs;
  for (const EndedHeat& heat : ended) {
    if (std::isfinite(heat.cost)) costs.push_back(heat.cost);
  }
  std::ranges::sort(costs);
  const FigureKind kind = kind_of(figure.name);
  ChartAxes axes{"", axis_title(figure)};
  (kind.better == Better::higher ? axes.y_least : axes.y_most) =
      kind.as_cost(costs[0] + 4 * (costs[costs.size() / 2] - costs[0]));
  return axes;
}

void add_progress(Page& page, const std::vector<EndedHeat>& ended, const Figure& figure) {
  const FigureKind kind = kind_of(figure.name);
  double spent = 0;
  double least = INFINITY;
  Series best{"the best so far"};
  std::vector<Series> series = dots_by_round(ended, kind, [&](const EndedHeat& heat) {
    spent += heat.cpu_seconds;
    for (const double cost : {least, std::min(least, heat.cost)}) {
      best.x.push_back(spent);
      best.y.push_back({kind.as_cost(cost)});
    }
    least = std::min(least, heat.cost);
    return spent;
  });
  series.push_back(best);
  ChartAxes axes = axes_for(ended, figure);
  axes.x = "processor time of the trials so far (seconds)";
  page.chart(
      "search-progress", line_chart(series, axes),
      "Each dot is a run, on the validation split. Of each three, the best goes on to a round "
      "that is three times as long. The worst lie on the chart's edge.");
}

void add_best_trials(Page& page, std::vector<EndedHeat> ended, const Figure& figure) {
  constexpr size_t kShown = 10;
  std::ranges::stable_sort(ended, {}, &EndedHeat::cost);
  Table table;
  for (size_t h = 0; h < std::min(kShown, ended.size()) && std::isfinite(ended[h].cost); ++h) {
    const EndedHeat& heat = ended[h];
    Cells cells{{"trial", heat.trial + 1},
                {axis_title(figure), kind_of(figure.name).as_cost(heat.cost)},
                {"time", cost_in_words(heat.cpu_seconds)}};
    for (const auto& [name, value] : heat.used) {
      if (name != "steps") cells.emplace_back(name, value);
    }
    cells.emplace_back("steps", heat.steps);
    table.add_row(cells);
  }
  page.table("The best runs. Their figures are a little too good, since they were chosen by them",
             table);
}

// Returns the axes, from the one that mattered most.
std::vector<const SearchAxis*> add_importances(Page& page, const SearchSpace& space,
                                               const std::vector<EndedHeat>& ended) {
  std::vector<Observation> seen;
  seen.reserve(ended.size());
  for (const EndedHeat& heat : ended)
    seen.push_back({space.point_of(heat.values), heat.round, heat.cost});
  const bool can_tell = space.axes.size() > 1 && ended.size() >= kFewestForImportances;
  const std::vector<double> shares =
      can_tell ? Surrogate(seen).importances() : std::vector<double>(space.axes.size());
  std::multimap<double, const SearchAxis*> ranked;
  for (size_t a = 0; a < shares.size(); ++a) ranked.emplace(-shares[a], &space.axes[a]);
  std::vector<const SearchAxis*> axes;
  std::vector<ChartRow> rows;
  for (const auto& [minus_share, axis] : ranked) {
    axes.push_back(axis);
    rows.push_back({axis->name, {-100 * minus_share}});
  }
  if (can_tell)
    page.chart(
        "search-importance", row_chart(rows, {"share of the effects (%)"}),
        fmt::format("How much of the figure's variation over the space involves each setting, "
                    "by a Gaussian process that was fitted to the {}.",
                    counted(ended.size(), "run")));
  return axes;
}

Chart trials_along(const SearchAxis& axis, const std::vector<EndedHeat>& ended,
                   const Figure& figure) {
  const FigureKind kind = kind_of(figure.name);
  ChartAxes axes = axes_for(ended, figure);
  const auto value_in = [&](const EndedHeat& heat) {
    return heat.values.contains(axis.name) ? heat.values.at(axis.name) : "";
  };
  if (axis.listed.empty()) {
    axes.x = axis.name;
    axes.logarithmic_x = axis.logarithmic;
    return line_chart(dots_by_round(ended, kind,
                                    [&](const EndedHeat& heat) {
                                      return to_number(value_in(heat)).value_or(kNotANumber);
                                    }),
                      axes);
  }
  std::vector<ChartRow> rows;
  for (const std::string& value : axis.listed) {
    ChartRow row{axis.name + '=' + value};
    double least = INFINITY;
    for (const EndedHeat& heat : ended) {
      if (value_in(heat) != value || std::isinf(heat.cost)) continue;
      row.values.push_back(std::clamp(kind.as_cost(heat.cost), axes.y_least, axes.y_most));
      least = std::min(least, heat.cost);
    }
    row.estimate.value = std::clamp(kind.as_cost(least), axes.y_least, axes.y_most);
    if (!row.values.empty() && rows.size() < kMostRows) rows.push_back(row);
  }
  return row_chart(rows, {axes.y});
}

}  // namespace

std::string the_answer(Tournament& tournament, const Survey& heats) {
  const std::string trials = counted(tournament.search.trials, "trial");
  const std::optional<Heat> winner = tournament.winner();
  if (!winner)
    return fmt::format("The search of {} has no winner yet. Of its runs, {}.", trials,
                       count_states(heats.runs));
  if (std::isinf(tournament.cost_of(*winner).value_or(0)))
    return fmt::format("The search of {} has no winner: its last round diverged.", trials);
  return fmt::format(
      "The best of {} on the validation split is trial {}: {}. It was trained again on fresh "
      "seeds.",
      trials, tournament.trial_in(*winner).value_or(0) + 1,
      label_of(tournament.values_in(*winner)));
}

void add_search(Page& page, Tournament& tournament, const Survey& heats) {
  const SearchSpace& space = tournament.search.space;
  const std::vector<EndedHeat> ended = ended_heats(tournament, heats);
  const Figure figure = criterion_in(heats);
  page.heading("How the search went");
  page.listing(fmt::format("--search {}", fmt::join(space.texts(), "\n--search ")));
  const bool has_figures =
      std::ranges::any_of(ended, [](auto& heat) { return std::isfinite(heat.cost); });
  if (has_figures) {
    add_progress(page, ended, figure);
    add_best_trials(page, ended, figure);
  }
  Survey begun = heats;
  std::erase_if(begun.runs, [](const RunRecord& run) {
    return run.state == RunState::waiting || run.seed != kTrialSeed;
  });
  add_troubles(page, begun);
  if (!has_figures) return;
  page.heading("Which settings mattered");
  for (const SearchAxis* axis : add_importances(page, space, ended)) {
    page.chart("search-over-" + axis->name, trials_along(*axis, ended, figure),
               fmt::format("The runs by their --{}.{}", axis->name,
                           axis->listed.empty() ? "" : " The upright stroke is the best."));
  }
}

}  // namespace helmholtz
