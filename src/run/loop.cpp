#include "run/loop.h"

#include <cmath>

#include "run/platform.h"
#include "run/run_folder.h"
#include "run/timetable.h"
#include "store/parent.h"

namespace helmholtz {
namespace {

// The checkpoint is always the latest boundary; see Timetable.
class Loop {
 public:
  Loop(const OpenRun& run, const Team& team, const Host& host)
      : identity_(run.identity),
        data_(run.data),
        folder_(run.folder),
        team_(team),
        host_(host),
        lease_(run.lease),
        journal_(run.journal),
        pacer_(team, host, loop_.checkpoint_every) {}

  void begin(const std::optional<RunFile>& saved, const std::string& platform) {
    trainer_ = settings_.family->make_trainer(settings_, data_);
    checkpoint_ = saved ? saved->checkpoint()
                        : Checkpoint{.state = initial_state(*trainer_, settings_, data_)};
    if (!saved) take_parents_parameters(identity_, checkpoint_.state);
    if (saved) {
      if (saved->identity().settings.model.steps != settings_.model.steps)
        checkpoint_.evaluations.clear();
      identity_.platforms = saved->identity().platforms;
      note(fmt::format("Resuming {} from step {}", folder_.string(), checkpoint_.step));
    }
    std::vector<std::string>& platforms = identity_.platforms;
    if (platforms.empty() || !platforms.back().ends_with(": " + platform)) {
      if (!platforms.empty())
        note(
            "The build or the processor has changed, so the bits may differ from an unbroken "
            "run's");
      platforms.push_back(fmt::format("from step {}: {}", checkpoint_.step, platform));
    }
    step_ = first_step_ = checkpoint_.step;
    first_work_mark_ = checkpoint_.work_mark();
    journal_.start(checkpoint_.logbook, step_);
    for (size_t row = 0; row < checkpoint_.history.steps.size(); ++row) {
      if (is_gain(cost_in(checkpoint_.history.row(row)))) best_row_ = row;
    }
    if (loop_.shards > 1) shards_.assign(data_.range.count, checkpoint_.state);
    for (size_t s = 0; s < shards_.size() && !checkpoint_.per_shard.empty(); ++s) {
      const std::span<float> own = shards_[s].per_shard();
      std::copy_n(&checkpoint_.per_shard.at((data_.range.first + s) * own.size()), own.size(),
                  own.begin());
    }
    keep_own_arrays();
    if (lease_ != nullptr) lease_->report(progress());
  }

  Status run() {
    for (;;) {
      if (step_ > 0 && step_ == checkpoint_.step) {
        if (const auto ended = attend_to_boundary()) return *ended;
      }
      if (!advance_to(timetable_.next_pause(step_))) return stop();
      if (step_ != checkpoint_.step) return finish(mean_of_shards());
    }
  }

 private:
  bool is_due(uint64_t period) const { return timetable_.is_due(period, step_); }

  // False if it was stopped on the way.
  bool advance_to(uint64_t pause) {
    while (step_ < pause) {
      const uint64_t count = std::min(pause - step_, steps_.left());
      const Pacer::Verdict verdict = pacer_.perform(steps_, count, [&] { take_steps(count); });
      if (verdict == Pacer::Verdict::stop) return false;
      if (verdict == Pacer::Verdict::save) save(Status::running);
      if (steps_.done == 0) report();
    }
    return true;
  }

  void take_steps(uint64_t count) {
    if (shards_.empty()) trainer_->advance(checkpoint_.state, 0, step_, count);
    for (size_t s = 0; s < shards_.size(); ++s)
      trainer_->advance(shards_[s], data_.range.first + s, step_, count);
    step_ += count;
    if (!timetable_.is_boundary(step_)) return;
    if (!shards_.empty()) average_into(checkpoint_.state);
    for (State& shard : shards_)
      std::ranges::copy(checkpoint_.state.averaged(), shard.averaged().begin());
    keep_own_arrays();
    checkpoint_.step = step_;
  }

  // The shards move on, and a checkpoint needs their own arrays as they were at the boundary.
  void keep_own_arrays() {
    own_arrays_.clear();
    for (State& shard : shards_)
      own_arrays_.insert(own_arrays_.end(), shard.per_shard().begin(), shard.per_shard().end());
  }

  // Those of all shards, from all ranks, some of which carry one shard less than the others.
  std::vector<float> gather_own_arrays() {
    const size_t size = shards_.empty() ? 0 : shards_[0].per_shard().size();
    if (size == 0) return {};
    std::vector<double> mine(own_arrays_.begin(), own_arrays_.end());
    mine.resize(divide_up(loop_.shards, team_.size()) * size);
    const std::vector<double> all = team_.gather(mine);
    std::vector<float> in_order;
    for (size_t rank = 0; rank < team_.size() && team_.leads(); ++rank)
      std::copy_n(&all[rank * mine.size()], share_of(loop_.shards, rank, team_.size()).count * size,
                  std::back_inserter(in_order));
    return in_order;
  }

  void average_into(State& mean) {
    std::vector<const float*> mine(shards_.size());
    std::ranges::transform(shards_, mine.begin(), [](State& s) { return s.averaged().data(); });
    team_.average(mine, loop_.shards, mean.averaged());
  }

  State mean_of_shards() {
    State mean = checkpoint_.state;
    average_into(mean);
    return mean;
  }

  // Returns a status if the run ends here.
  std::optional<Status> attend_to_boundary() {
    const State& state = checkpoint_.state;
    History& history = checkpoint_.history;
    if (is_due(Timetable::kHealthPeriod) && !state.finite()) return diverge(state);
    if (step_ == settings_.model.steps) return finish(state);
    if (is_due(loop_.eval_every) && (history.steps.empty() || history.steps.back() < step_)) {
      if (!state.finite()) return diverge(state);
      const std::optional<Figures> figures =
          measure("valid", state, data_.valid, loop_.eval_examples);
      if (!figures) return stop();
      if (has_blown_up(state, *figures)) return diverge(state);
      const bool gains = is_gain(cost_in(*figures));
      if (!gains && loop_.patience > 0 && history.steps.size() - *best_row_ >= loop_.patience)
        return finish(state);
      if (gains && keeps_best()) checkpoint_.best = state.without_moments();
      if (gains) best_row_ = history.steps.size();
      history.append(step_, *figures);
      checkpoint_.evaluations.clear();
    }
    if (is_due(loop_.snapshot_every)) save_snapshot(state, history);
    if (timetable_.starts_stage(step_)) {
      if (!state.finite()) return diverge(state);
      save(Status::stopped, "its next stage was refused");  // so that a refusal loses nothing
      team_.together([&] { trainer_->check_stage(state, step_); });
    }
    return std::nullopt;
  }

  bool keeps_best() const {
    return !validates_on_generator(data_.settings) && has_validation(data_.settings);
  }

  double cost_in(const Figures& figures) const {
    return criterion_kind_.as_cost(value_of(figures, criterion_.figure));
  }

  // Saturated units can keep a hopeless run finite. Held-out rows may be odd themselves, so the
  // training rows have the last word.
  bool has_blown_up(const State& state, const Figures& held_out) const {
    const auto is_hopeless = [&](const Figures& figures) {
      return !(std::abs(cost_in(figures)) < 1e12);
    };
    if (!is_hopeless(held_out) || data_.sample.count() == 0) return is_hopeless(held_out);
    const EvaluationRequest request{std::min<size_t>(data_.sample.count(), 200), criterion_.samples,
                                    false, criterion_.annealing_steps};
    return is_hopeless(evaluate_now(
        Fitted{settings_, data_.profile, state}.plan_evaluation(data_.sample, request)));
  }

  // Only the last stage's evaluations compete, since the earlier ones are of part of the model.
  bool is_gain(double cost) const {
    const History& history = checkpoint_.history;
    if (!best_row_) return true;
    return !timetable_.is_in_last_stage(history.steps[*best_row_]) ||
           cost < cost_in(history.row(*best_row_));
  }

  // Nothing if it was stopped. `rows` of 0 takes all.
  std::optional<Figures> measure(const std::string& name, const State& parameters,
                                 const Examples& examples, size_t rows, bool for_results = false) {
    const EvaluationRequest request{
        rows == 0 ? examples.count() : std::min(rows, examples.count()), criterion_.samples, false,
        for_results ? 0 : criterion_.annealing_steps, 16 * criterion_.annealing_steps};
    const Evaluation evaluation =
        Fitted{settings_, data_.profile, parameters}.plan_evaluation(examples, request);
    PartialTally& partial = checkpoint_.evaluations[fmt::format("{}-{}", name, step_)];
    if (!pacer_.complete(
            evaluation, partial, [&] { save(Status::running); }, [&](auto&) { report(); })) {
      return std::nullopt;
    }
    return evaluation.conclude(partial.tally);
  }

  // What happens here is kept out of the checkpoint, as a longer run would not have done it.
  Status finish(const State& state) {
    if (!state.finite()) return diverge(state);
    const std::optional<Figures> last =
        keeps_best() ? measure("valid", state, data_.valid, loop_.eval_examples)
                     : measure("final", state, data_.valid, 0);
    if (!last) return stop();
    if (has_blown_up(state, *last)) return diverge(state);
    const bool last_is_best = !keeps_best() || is_gain(cost_in(*last));
    const std::optional<State> best = last_is_best ? std::nullopt : checkpoint_.best;
    const State& chosen = best ? *best : state;

    const bool all_measured =
        !keeps_best() || loop_.eval_examples == 0 || loop_.eval_examples >= data_.valid.count();
    const auto valid = all_measured && last_is_best && criterion_.annealing_steps == 0
                           ? last
                           : measure("best", chosen, data_.valid, 0, true);
    if (!valid) return stop();
    Results results{{has_validation(data_.settings) ? "valid" : "train", *valid}};
    results.begin()->second.push_back(
        {"step", "", double(last_is_best ? step_ : checkpoint_.history.steps[*best_row_])});
    if (data_.test.count() > 0) {
      const auto test = measure("test", chosen, data_.test, 0, true);
      if (!test) return stop();
      results["test"] = *test;
    }
    History history = checkpoint_.history;
    history.append(step_, *last);
    if (is_due(loop_.snapshot_every)) save_snapshot(state, history);
    checkpoint_.evaluations.clear();
    write({Status::finished, step_, state, best, history, results},
          step_ < settings_.model.steps ? "--patience" : "");
    return Status::finished;
  }

  Status diverge(const State& state) {
    const std::string array = first_non_finite(state);
    write({Status::diverged, step_, state, checkpoint_.best, checkpoint_.history},
          array.empty() ? criterion_.figure + " is beyond all bounds" : array + " is not finite");
    return Status::diverged;
  }

  Status stop() {
    save(Status::stopped, host_.stop_reason());
    return Status::stopped;
  }

  void save(Status status, const std::string& reason = "") {
    write({status, checkpoint_.step, checkpoint_.state, checkpoint_.best, checkpoint_.history},
          reason);
  }

  void write(const RunView& view, const std::string& reason) {
    checkpoint_.per_shard = gather_own_arrays();
    checkpoint_.logbook = journal_.logbook_at(view.status, view.step, reason);
    pacer_.save([&] {
      const auto fill = [&](const fs::path& path) {
        write_run_file(path, identity_, data_.profile, view, &checkpoint_);
      };
      replace_file(run_file_in(folder_), fill, previous_file_in(folder_));
      if (has_ended(view.status) || checkpoint_.work_mark() != first_work_mark_) host_.saved_work();
    });
  }

  void save_snapshot(const State& state, const History& history) const {
    team_.together([&] {
      if (!team_.leads()) return;
      History latest;
      if (!history.steps.empty())
        latest.append(history.steps.back(), history.row(history.steps.size() - 1));
      const fs::path path = snapshot_file_in(folder_, step_);
      make_folder(path.parent_path());
      replace_file(path, [&](const fs::path& temporary) {
        write_run_file(temporary, identity_, data_.profile,
                       {Status::running, step_, state, std::nullopt, latest}, nullptr);
      });
    });
  }

  Progress progress() const {
    Progress now{step_, settings_.model.steps, 0, std::nullopt};
    if (step_ > first_step_)
      now.per_second = double(step_ - first_step_) / (host_.clock() - started_);
    if (const History::Column* column = checkpoint_.history.find(criterion_.figure);
        column != nullptr && !column->values.empty()) {
      now.latest = {column->name, column->unit, column->values.back()};
    }
    return now;
  }

  void report() const {
    if (!team_.leads()) return;
    lease_->report(progress());
    host_.show(progress());
  }

  void note(const std::string& text) const {
    if (team_.leads()) host_.note(text);
  }

  RunIdentity identity_;
  const Settings& settings_ = identity_.settings;
  const Criterion criterion_ = criterion_of(settings_);
  const FigureKind criterion_kind_ = kind_of(criterion_.figure);
  const Timetable timetable_{settings_};
  const LoopSettings& loop_ = identity_.settings.loop;
  const Dataset& data_;
  fs::path folder_;
  const Team& team_;
  const Host& host_;
  Lease* lease_;  // the leader's
  Journal& journal_;
  Pacer pacer_;
  Pacer::Stride steps_;
  double started_ = host_.clock();
  uint64_t first_step_ = 0;
  uint64_t first_work_mark_ = 0;

  std::unique_ptr<Trainer> trainer_;
  Checkpoint checkpoint_;
  std::vector<State> shards_;  // empty for one shard, which trains the checkpoint's state itself
  std::vector<float> own_arrays_;
  uint64_t step_ = 0;
  std::optional<size_t> best_row_;
};

}  // namespace

Status run_loop(const OpenRun& run, std::optional<RunFile>& saved, const Team& team,
                const Host& host) {
  Loop loop(run, team, host);
  const std::string platform = platforms_of(team);
  team.together([&] { loop.begin(saved, platform); });
  saved.reset();
  return loop.run();
}

}  // namespace helmholtz
