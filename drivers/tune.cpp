#include <fmt/ranges.h>

#include <cmath>

#include "cluster/slurm.h"
#include "core/numbers.h"
#include "drivers/console.h"
#include "drivers/training_commands.h"
#include "drivers/workers.h"
#include "study/search_winner.h"
#include "study/search_work.h"
#include "study/study.h"

namespace helmholtz {
namespace {

constexpr uint64_t kMaxTrials = 5000;

// The leader's, which has recorded it.
Search agree_on_search(const fs::path& folder, Search search, const Team& world, const Host& host) {
  search.seeds = world.from_leader([&] {
    search = register_search(folder, search, host.stop);
    return search.seeds;
  });
  world.broadcast(search.trials);
  return search;
}

// An array's task leaves when those before it are enough for all that is left, the winner's
// replicates too, and the runs that are ready are being worked on.
Outcome hold_tournament(Tournament& tournament, DataLoader& loader, const Workforce& workforce) {
  const Search& search = tournament.search;
  const auto work = [&](const Team& team, const Host& host) {
    const auto may_leave = [&](const std::vector<fs::path>& held, size_t left, const Team& asking) {
      return array_task().index >= std::max(left, search.seeds.size()) &&
             may_give_way(held, asking, host);
    };
    return work_on_search(tournament, loader, team, host, may_leave);
  };
  return on_every_team(fewest_shards_of(search), search.trials, workforce.world, workforce.cores,
                       workforce.host, work);
}

// Its values as .ini text. Empty if other jobs still have heats to end.
std::string announce_winner(Tournament& tournament, const Host& host) {
  const std::optional<Heat> heat = tournament.winner();
  if (!heat) return "";
  if (std::isinf(tournament.cost_of(*heat).value()))
    fail("every trial of the last round diverged: search over lower rates");
  const Assignments values = tournament.values_in(*heat);
  if (!record_winner(tournament.folder, tournament.search, values, host.stop)) return "";
  print(fmt::format("The best of {} is trial {}: {}\nIts settings are in {}\n\n",
                    counted(tournament.search.trials, "trial"),
                    tournament.trial_in(*heat).value() + 1, label_of(values),
                    (tournament.folder / "best.ini").string()));
  return format_ini({values});
}

int run_tune(const Arguments& arguments, const Team& world) {
  const fs::path folder = arguments.text("out");
  DataLoader loader;
  SearchRequest request;
  Search search;
  size_t jobs = 1;
  world.together([&] {
    request = search_in(arguments);
    search = plan_search(folder, request, loader, world);
    jobs = jobs_in(arguments, world);
  });
  const Host host = console_host(search.first_settings().loop.max_time, "steps", world.leads());
  const Workforce workforce{world, jobs, host};
  const std::vector<std::string> accounts = loader.take_accounts();
  search = agree_on_search(folder, search, world, host);
  if (world.leads()) {
    std::ranges::for_each(accounts, note);
    note(fmt::format("Searching {} in {}{}", fmt::join(search.space.texts(), " "),
                     counted(search.trials, "trial"),
                     search.trials < request.trials ? ", which are all that the space has"
                     : request.trials > 0 && search.trials > request.trials
                         ? ", which the folder already has"
                         : ""));
  }
  for (;;) {
    Tournament tournament(folder, search);
    const Outcome outcome = hold_tournament(tournament, loader, workforce);
    if (outcome == Outcome::stopped) return report_stop(world);
    if (outcome != Outcome::done) return exit_status_of(outcome);
    const std::string winner = world.from_leader([&] { return announce_winner(tournament, host); });
    search = agree_on_search(folder, search, world, host);
    if (search.trials > tournament.search.trials) continue;  // another job has added some
    if (winner.empty()) return kDone;
    const Experiment experiment = winning_experiment(search, parse_ini(winner, "the winner").given);
    Study study;
    world.together([&] { study = plan_study(experiment, loader, world); });
    return complete_study(winner_folder_in(folder), experiment, study, loader, workforce);
  }
}

}  // namespace

SearchRequest search_in(const Arguments& arguments) {
  if (arguments.settings.contains("seed")) refuse("a search takes --seeds, not --seed");
  arguments.required("out");
  SearchRequest request{.trials = arguments.get("trials", count(1, kMaxTrials), 0)};
  // As sweeps, the axes replace an experiment's values and may give effect to other options. For
  // that, one value can stand for all the numbers of an axis.
  std::vector<SweepAxis> sweeps;
  for (const std::string& text : arguments.all("search")) {
    const SearchAxis axis = in_context("--search", [&] { return parse_axis(text); });
    if (arguments.settings.contains(axis.name) ||
        std::ranges::count(request.axes, axis.name, &SearchAxis::name) > 0)
      refuse("--{} is searched, and cannot be given again", axis.name);
    request.axes.push_back(axis);
    const bool lists_words = !axis.listed.empty() && std::isdigit(uint8_t(axis.listed[0][0])) == 0;
    sweeps.push_back({axis.name, lists_words ? axis.listed : std::vector{axis.value_at(1)}});
  }
  std::ranges::sort(request.axes, {}, &SearchAxis::name);
  request.experiment = experiment_in(arguments, sweeps);
  request.experiment.given.erase("seed");
  if (request.experiment.sweeps.size() > sweeps.size())
    refuse("{0} sweeps over {1}: give --search {1}=SPACE, or --{1}", arguments.subject,
           request.experiment.sweeps[0].name);
  request.experiment.sweeps.clear();
  return request;
}

Command tune_command() {
  return {.name = "tune",
          .usage = "tune [EXPERIMENT] [OPTIONS] [--search NAME=SPACE]... [--trials N] --out DIR",
          .purpose =
              "Searches settings on the validation split, drops poor trials early, and trains the "
              "winner for each seed. It leaves DIR/best.ini and the study DIR/best. It runs and "
              "resumes like 'study', and repeating it with more trials or seeds adds them.",
          .examples = {"tune --data train.csv --valid valid.csv --seeds 1-6 --out runs/tuned",
                       "tune --data table.csv --search rate=log:0.001:0.1 --search "
                       "algorithm=rws,vimco --out runs/rates"},
          .flags = {{"out", "DIR", "The search's folder"},
                    {"search", "NAME=SPACE",
                     "A,B,C or LOW:HIGH or log:LOW:HIGH [the family's space, less what is given]",
                     true},
                    {"trials", "N", "How many settings to try [18 to 72, by the cost of a run]"},
                    {"seeds", "LIST", "Of the winner's replicates [1-5]"},
                    jobs_flag()},
          .run = run_tune,
          .takes_settings = true,
          .uses_ranks = true};
}

}  // namespace helmholtz
