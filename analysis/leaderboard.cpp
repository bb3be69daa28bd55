#include "analysis/leaderboard.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "core/numbers.h"
#include "core/text.h"
#include "data/data_loader.h"
#include "experiment/options.h"

namespace helmholtz {
namespace {

// The variants of one data set, from any of the entrants.
struct Pool {
  std::string rows;
  std::set<size_t> entrants;
  std::vector<Survey> groups;
  std::multimap<size_t, const Entrant*> searches;  // by group
};

void append_variant(Survey& into, const Survey& from, size_t variant) {
  for (RunRecord run : from.runs_of(variant)) {
    run.variant = into.study.variants.size();
    into.runs.push_back(std::move(run));
  }
  into.study.variants.push_back(from.study.variants[variant]);
}

std::string rows_of_variant(const StudyVariant& variant) {
  return fingerprint_part(variant.fingerprint, "data") + ' ' +
         basis_of_split({variant.resolved, 0, variant.fingerprint}, DataRole::valid, "").data;
}

std::string group_of(const StudyVariant& variant, const std::vector<std::string>& by) {
  if (by.empty()) {
    Assignments swept = variant.swept;
    swept.erase("data");
    return variant.name.empty() ? label_of(swept) : variant.name;
  }
  const Assignments values = describe(variant.settings);
  std::vector<std::string> parts;
  parts.reserve(by.size());
  for (const std::string& name : by)
    parts.push_back(values.contains(name) ? values.at(name) : "(no " + name + ")");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<Pool> pools_of(const std::vector<Entrant>& entrants, const std::vector<std::string>& by,
                           std::vector<std::string>& groups) {
  std::vector<Pool> pools;
  for (size_t e = 0; e < entrants.size(); ++e) {
    const Survey& survey = entrants[e].survey;
    for (size_t v = 0; v < survey.study.variants.size(); ++v) {
      const StudyVariant& variant = survey.study.variants[v];
      const std::string label = group_of(variant, by);
      const auto group = size_t(std::ranges::find(groups, label) - groups.begin());
      if (group == groups.size()) groups.push_back(label);
      const std::string rows = rows_of_variant(variant);
      auto pool = std::ranges::find(pools, rows, &Pool::rows);
      if (pool == pools.end()) pool = pools.insert(pool, {rows});
      pool->entrants.insert(e);
      pool->groups.resize(groups.size());
      append_variant(pool->groups[group], survey, v);
      if (v > 0 || entrants[e].choice.empty()) continue;
      pool->searches.emplace(group, &entrants[e]);
      pool->groups[group].study.variants.back().name = entrants[e].choice;
    }
  }
  for (Pool& pool : pools) pool.groups.resize(groups.size());
  return pools;
}

// "dna" for dna_train.csv.gz, dna.train.data and dna/train.amat.
std::string data_set_name(const fs::path& path) {
  std::string name = split(path.filename().string(), ".")[0];
  if (name == "train") return path.parent_path().filename();
  if (name.ends_with("_train") || name.ends_with("-train")) name.resize(name.rfind("train") - 1);
  return name;
}

// A study's folder, or where that would not tell the columns apart, the training data.
std::vector<std::string> column_names(const std::vector<Pool>& pools,
                                      const std::vector<Entrant>& entrants) {
  std::vector<std::string> folders;
  std::vector<std::string> files;
  for (const Pool& pool : pools) {
    const Survey& group =
        *std::ranges::find_if(pool.groups, [](auto& g) { return !g.runs.empty(); });
    const std::string& source = group.study.variants[0].settings.data.train;
    const fs::path path =
        is_photographs(source) ? fs::path(source).parent_path() : fs::path(source);
    files.push_back(data_set_name(path));
    folders.push_back(pool.entrants.size() == 1 ? entrants[*pool.entrants.begin()].name
                                                : files.back());
  }
  const auto are_distinct = [](const std::vector<std::string>& names) {
    return std::set(names.begin(), names.end()).size() == names.size();
  };
  if (are_distinct(folders)) return folders;
  if (are_distinct(files)) return files;
  for (size_t c = 0; c < files.size(); ++c) folders[c] += fmt::format(" ({})", c + 1);
  return folders;
}

void count_runs(const std::vector<RunRecord>& runs, Standing& standing) {
  standing.runs += runs.size();
  for (const RunRecord& run : runs) {
    standing.diverged += run.state == RunState::diverged ? 1 : 0;
    standing.cpu_seconds += run.cpu_seconds;
  }
}

// Adds the group's best variant to the `winners`, unless it has none.
Standing choose_in(const Survey& group, const std::string& figure, Survey& winners) {
  Standing standing{group.study.variants.size()};
  count_runs(group.runs, standing);
  if (standing.variants == 0) return standing;
  const Selection selection = select_variant(group, {.figure = {figure}});
  if (!selection.chosen_by && standing.variants > 1) {
    standing.obstacle = selection.obstacle;
    return standing;
  }
  if (const std::optional<Metric>& by = selection.chosen_by) {
    standing.chosen_by = by->source + '/' + by->figure.key();
    standing.validation_median =
        summarise_variant(group, *by, selection.ranking[0]).values.median.value;
  }
  append_variant(winners, group, selection.ranking[0]);
  return standing;
}

// One that every winner with a finished run has, and has on the same basis if that can be.
std::optional<Metric> metric_for_all(const Survey& winners, const std::string& figure,
                                     bool held_out) {
  auto metric = find_metric(winners, figure, [&](const std::string&, DataRole role) {
    return held_out ? is_test_data(role) : role == DataRole::valid;
  });
  for (size_t v = 0; metric && v < winners.study.variants.size(); ++v) {
    const VariantSummary row = summarise_variant(winners, *metric, v);
    if (row.finished > 0 && row.measured == 0) return std::nullopt;
  }
  return metric;
}

// With `held_out`, nothing unless it has that figure on test data.
std::optional<DataSetColumn> column_for(const Pool& pool, const std::string& figure,
                                        const std::string& wanted, bool held_out) {
  DataSetColumn column;
  Survey winners;
  for (const Survey& group : pool.groups)
    column.standings.push_back(choose_in(group, figure, winners));
  for (const auto& [group, search] : pool.searches)
    count_runs(search->trials, column.standings[group]);
  const auto is_finished = [](const RunRecord& run) { return run.state == RunState::finished; };
  if (std::ranges::none_of(winners.runs, is_finished)) return column;
  const bool names_source = wanted.find('/') != std::string::npos;
  const std::optional<Metric> metric =
      names_source ? std::nullopt : metric_for_all(winners, figure, held_out);
  if (!metric && held_out) return std::nullopt;
  column.metric = metric ? *metric : choose_metric(winners, wanted);

  size_t winner = 0;
  double best = INFINITY;
  for (Standing& standing : column.standings) {
    if (standing.variants == 0 || !standing.obstacle.empty()) continue;
    standing.chosen = summarise_variant(winners, column.metric, winner);
    for (const RunRecord& run : winners.runs_of(winner++)) {
      if (!std::isnan(column.metric.cost_of(run))) standing.values.push_back(column.metric.of(run));
    }
    // The mean of the seeds that survived would flatter a method that diverges.
    if (standing.chosen.diverged == 0)
      best = std::fmin(best, column.metric.kind().as_cost(standing.chosen.values.mean.value));
  }
  for (Standing& standing : column.standings) {
    standing.leads = winner > 1 && standing.chosen.diverged == 0 &&
                     column.metric.can_compare_all() &&
                     column.metric.kind().better != Better::neither &&
                     column.metric.kind().as_cost(standing.chosen.values.mean.value) == best;
  }
  return column;
}

// Test data and the likelihood come first, as far as all data sets have them.
std::vector<DataSetColumn> columns_for(const std::vector<Pool>& pools, const std::string& wanted,
                                       const std::string& criterion) {
  const std::string named = wanted.substr(wanted.find('/') + 1);
  std::vector<std::pair<std::string, bool>> attempts;
  if (wanted.empty()) attempts.emplace_back("log_likelihood", true);
  for (const bool held_out : {true, false})
    attempts.emplace_back(named.empty() ? criterion : figure_from_key(named, 0).name, held_out);
  std::vector<DataSetColumn> columns;
  for (const auto& [figure, held_out] : attempts) {
    columns.clear();
    for (const Pool& pool : pools) {
      if (auto column = column_for(pool, figure, wanted, held_out))
        columns.push_back(std::move(*column));
    }
    if (columns.size() == pools.size()) break;
  }
  return columns;
}

// Every data set counts alike, so each gives as many seeds as the one with the fewest. A seed that
// diverged counts as its data set's worst run.
Aggregate aggregate_for(const std::vector<DataSetColumn>& columns, size_t group) {
  Aggregate aggregate{SIZE_MAX};
  for (const DataSetColumn& column : columns)
    aggregate.seeds = std::min(aggregate.seeds, column.standings[group].values.size());
  if (aggregate.seeds == 0) return aggregate;
  std::vector<std::vector<double>> plain;
  std::vector<std::vector<double>> scaled;
  for (const DataSetColumn& column : columns) {
    double worst = kNotANumber;
    double best = kNotANumber;
    for (const Standing& standing : column.standings) {
      worst = std::fmin(worst, standing.chosen.values.least);
      best = std::fmax(best, standing.chosen.values.most);
    }
    if (std::isnan(best)) return {};
    if (column.metric.kind().better == Better::lower) std::swap(worst, best);
    const auto first = column.standings[group].values.begin();
    std::vector<double> values(first, first + ptrdiff_t(aggregate.seeds));
    std::ranges::replace_if(
        values, [](double value) { return std::isnan(value); }, worst);
    plain.push_back(values);
    for (double& value : values) value = best == worst ? 1 : (value - worst) / (best - worst);
    scaled.push_back(values);
  }
  aggregate.plain = stratified_interquartile_mean(plain);
  if (columns[0].standings.size() > 1) aggregate.scaled = stratified_interquartile_mean(scaled);
  return aggregate;
}

void remark_on_figures(const std::vector<Entrant>& entrants, Leaderboard& board) {
  const Metric& first = board.columns[0].metric;
  if (first.figure.name.empty() || is_test_data(first.role)) return;
  for (const Entrant& entrant : entrants) {
    const auto is_tested = [](const RunRecord& run) {
      return std::ranges::any_of(
          run.results, [](const auto& entry) { return is_test_data(entry.second.basis.role); });
    };
    const auto lacks_test = [&](const RunRecord& run) {
      return run.state == RunState::finished && !is_tested(run);
    };
    const std::vector<RunRecord>& runs = entrant.survey.runs;
    if (const auto lacking = std::ranges::count_if(runs, lacks_test);
        lacking > 0 && std::ranges::any_of(runs, is_tested))
      board.remarks.push_back(
          fmt::format("{} has {} without a test figure: repeat its 'evaluate --data'.",
                      entrant.survey.folder.string(), counted(size_t(lacking), "run")));
  }
}

void add_aggregates(Leaderboard& board) {
  bool comparable = true;
  for (const DataSetColumn& column : board.columns) {
    if (column.metric.figure.name.empty())
      board.remarks.push_back(
          fmt::format("{} has no result yet, so there is none over all data sets.", column.name));
    else if (!column.metric.can_compare_all())
      board.remarks.push_back(
          fmt::format("On {} the figures are of different rows, spaces or numbers of samples, and "
                      "are not compared.",
                      column.name));
    comparable = comparable && column.metric.can_compare_all() &&
                 column.metric.figure.key() == board.columns[0].metric.figure.key() &&
                 column.metric.kind().better != Better::neither;
  }
  for (size_t g = 0; comparable && board.columns.size() > 1 && g < board.groups.size(); ++g)
    board.aggregates.push_back(aggregate_for(board.columns, g));
}

}  // namespace

Leaderboard make_leaderboard(const std::vector<Entrant>& entrants,
                             const std::vector<std::string>& by, const std::string& wanted) {
  Survey all;  // without its runs
  for (const Entrant& entrant : entrants) {
    const std::vector<StudyVariant>& variants = entrant.survey.study.variants;
    all.study.variants.insert(all.study.variants.end(), variants.begin(), variants.end());
  }
  for (const std::string& name : by) {
    const Role role = in_context("--by", [&] { return find_option(name).role; });
    const auto has_it = [&](const StudyVariant& v) { return describe(v.settings).contains(name); };
    if (name == "seed" || role == Role::operational ||
        std::ranges::none_of(all.study.variants, has_it))
      refuse("--by: {} is no setting in which these variants could differ", name);
  }
  Leaderboard board{by.empty() ? "variant" : fmt::format("{}", fmt::join(by, ", "))};
  const std::vector<Pool> pools = pools_of(entrants, by, board.groups);
  board.columns = columns_for(pools, wanted, common_criterion(all));
  const std::vector<std::string> names = column_names(pools, entrants);
  for (size_t c = 0; c < names.size(); ++c) board.columns[c].name = names[c];
  remark_on_figures(entrants, board);
  add_aggregates(board);
  return board;
}

}  // namespace helmholtz
