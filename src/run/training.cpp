#include "run/training.h"

#include <cmath>

#include "models/model.h"
#include "run/run_folder.h"

namespace helmholtz {
namespace {

// Steps between looks for non-finite values. It is fixed so that a run always ends at the same
// step.
constexpr uint64_t kHealthPeriod = 1000;

uint64_t next_multiple(uint64_t step, uint64_t period) {
  return period == 0 ? UINT64_MAX : (step / period + 1) * period;
}

// A boundary is a step at which all shards are equal: every step for one shard, and otherwise those
// at which they are averaged. The checkpoint is always the latest boundary.
class Loop {
 public:
  Loop(RunIdentity identity, const Dataset& data, fs::path folder, const Team& team,
       const Host& host, Lease* lease)
      : identity_(std::move(identity)),
        data_(data),
        folder_(std::move(folder)),
        team_(team),
        host_(host),
        lease_(lease),
        pacer_(team, host, loop_.checkpoint_every) {}

  void begin(const std::string& saved_bytes) {
    model_ = make_model(settings_, data_);
    stage_starts_ = model_->stage_starts();
    if (saved_bytes.empty()) {
      checkpoint_.state = model_->initial_state();
    } else {
      const RunFile file(run_file_in(folder_), saved_bytes);
      const RunIdentity saved = file.identity();
      checkpoint_ = file.checkpoint();
      if (saved.settings.model.steps != settings_.steps) checkpoint_.evaluations.clear();
      identity_.platforms = saved.platforms;
      note(fmt::format("Resuming {} from step {}", folder_.string(), checkpoint_.step));
    }
    std::vector<std::string>& platforms = identity_.platforms;
    if (platforms.empty() || !platforms.back().ends_with(this_platform())) {
      if (!platforms.empty())
        note(
            "The build or the processor has changed, so the bits may differ from an unbroken "
            "run's");
      platforms.push_back(fmt::format("from step {}: {}", checkpoint_.step, this_platform()));
    }
    step_ = first_step_ = checkpoint_.step;
    for (size_t row = 0; row < checkpoint_.history.steps.size(); ++row) {
      if (is_gain(cost_in(checkpoint_.history.row(row)))) best_row_ = row;
    }
    if (loop_.shards > 1) shards_.assign(data_.range.count, checkpoint_.state);
    if (lease_ != nullptr) lease_->report(progress());
  }

  Status run() {
    for (;;) {
      if (step_ > 0 && step_ == checkpoint_.step) {
        if (const auto ended = attend_to_boundary()) return *ended;
      }
      if (!advance_to(next_pause())) return stop();
      if (step_ != checkpoint_.step) return finish(mean_of_shards());
    }
  }

 private:
  bool is_boundary(uint64_t step) const {
    return step % loop_.average_every == 0 || std::ranges::count(stage_starts_, step) > 0;
  }

  // Whether a multiple of the period has passed since the boundary before this one.
  bool is_due(uint64_t period) const {
    uint64_t previous = (step_ - 1) / loop_.average_every * loop_.average_every;
    for (const uint64_t start : stage_starts_) {
      if (start < step_) previous = std::max(previous, start);
    }
    return next_multiple(previous, period) <= step_;
  }

  uint64_t next_pause() const {
    uint64_t next = settings_.steps;
    for (const uint64_t start : stage_starts_) {
      if (start > step_) next = std::min(next, start);
    }
    if (loop_.shards > 1) return std::min(next, next_multiple(step_, loop_.average_every));
    for (const uint64_t period : {loop_.eval_every, loop_.snapshot_every, kHealthPeriod}) {
      next = std::min(next, next_multiple(step_, period));
    }
    return next;
  }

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
    if (shards_.empty()) model_->advance(checkpoint_.state, 0, step_, count);
    for (size_t s = 0; s < shards_.size(); ++s)
      model_->advance(shards_[s], data_.range.first + s, step_, count);
    step_ += count;
    if (!is_boundary(step_)) return;
    if (!shards_.empty()) average_into(checkpoint_.state);
    for (State& shard : shards_)
      std::ranges::copy(checkpoint_.state.averaged(), shard.averaged().begin());
    checkpoint_.step = step_;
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
    if (is_due(kHealthPeriod) && !state.finite()) return diverge(state);
    if (step_ == settings_.steps) return finish(state);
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
    if (std::ranges::count(stage_starts_, step_) > 0) {
      if (!state.finite()) return diverge(state);
      save(Status::stopped);  // so that a refusal loses nothing
      team_.together([&] { model_->check_stage(state, step_); });
    }
    return std::nullopt;
  }

  bool keeps_best() const {
    return !validates_on_generator(data_.settings) && has_validation(data_.settings);
  }

  double cost_in(const Figures& figures) const {
    const std::string name = criterion(settings_);
    return kind_of(name).as_cost(value_of(figures, name));
  }

  // Saturated units can keep a hopeless run finite. Held-out rows may be odd themselves, so the
  // training rows have the last word.
  bool has_blown_up(const State& state, const Figures& held_out) const {
    const auto is_hopeless = [&](const Figures& figures) {
      return !(std::abs(cost_in(figures)) < 1e12);
    };
    if (!is_hopeless(held_out) || data_.sample.count() == 0) return is_hopeless(held_out);
    const EvaluationRequest request{std::min<size_t>(data_.sample.count(), 200),
                                    settings_.helmholtz.eval_samples};
    return is_hopeless(
        evaluate_now(plan_evaluation(settings_, data_.settings, state, data_.sample, request)));
  }

  // Only the last stage's evaluations compete, since the earlier ones are of part of the model.
  bool is_gain(double cost) const {
    const History& history = checkpoint_.history;
    if (!best_row_) return true;
    const bool of_part =
        !stage_starts_.empty() && history.steps[*best_row_] <= stage_starts_.back();
    return of_part || cost < cost_in(history.row(*best_row_));
  }

  // Nothing if it was stopped. `rows` of 0 takes all.
  std::optional<Figures> measure(const std::string& name, const State& parameters,
                                 const Examples& examples, size_t rows) {
    const EvaluationRequest request{rows == 0 ? examples.count() : std::min(rows, examples.count()),
                                    settings_.helmholtz.eval_samples};
    const Evaluation evaluation =
        plan_evaluation(settings_, data_.settings, parameters, examples, request);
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
    const auto valid =
        all_measured && last_is_best ? last : measure("best", chosen, data_.valid, 0);
    if (!valid) return stop();
    Results results{{has_validation(data_.settings) ? "valid" : "train", *valid}};
    results.begin()->second.push_back(
        {"step", "", double(last_is_best ? step_ : checkpoint_.history.steps[*best_row_])});
    if (data_.test.count() > 0) {
      const auto test = measure("test", chosen, data_.test, 0);
      if (!test) return stop();
      results["test"] = *test;
    }
    History history = checkpoint_.history;
    history.append(step_, *last);
    if (is_due(loop_.snapshot_every)) save_snapshot(state, history);
    checkpoint_.evaluations.clear();
    write({Status::finished, step_, state, best, history, results});
    return Status::finished;
  }

  Status diverge(const State& state) {
    write({Status::diverged, step_, state, checkpoint_.best, checkpoint_.history});
    return Status::diverged;
  }

  Status stop() {
    save(Status::stopped);
    return Status::stopped;
  }

  void save(Status status) {
    write({status, checkpoint_.step, checkpoint_.state, checkpoint_.best, checkpoint_.history});
  }

  void write(const RunView& view) {
    pacer_.save([&] {
      const auto fill = [&](const fs::path& path) {
        write_run_file(path, identity_, data_.profile, view, &checkpoint_);
        lease_->confirm();
      };
      replace_file(run_file_in(folder_), fill, previous_file_in(folder_));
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
    Progress now{step_, settings_.steps, 0, std::nullopt};
    if (step_ > first_step_)
      now.per_second = double(step_ - first_step_) / (host_.clock() - started_);
    if (const History::Column* column = checkpoint_.history.find(criterion(settings_));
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
  const ModelSettings& settings_ = identity_.settings.model;
  const LoopSettings& loop_ = identity_.settings.loop;
  const Dataset& data_;
  fs::path folder_;
  const Team& team_;
  const Host& host_;
  Lease* lease_;  // the leader's
  Pacer pacer_;
  Pacer::Stride steps_;
  double started_ = host_.clock();
  uint64_t first_step_ = 0;

  std::unique_ptr<Model> model_;
  std::vector<uint64_t> stage_starts_;
  Checkpoint checkpoint_;
  std::vector<State> shards_;  // empty for one shard, which trains the checkpoint's state itself
  uint64_t step_ = 0;
  std::optional<size_t> best_row_;
};

// Where axes have nearly equal variances, another processor can find other ones. So all ranks take
// the whitening that the run was saved with, or else the leader's.
Profile agree_on_whitening(const Dataset& data, const fs::path& folder, const std::string& saved,
                           const Team& team) {
  Profile profile = data.profile;
  if (!saved.empty()) profile.whitening = RunFile(run_file_in(folder), saved).profile().whitening;
  team.broadcast_bytes(std::as_writable_bytes(profile.whitening.matrix.view().with_padding()));
  team.broadcast(profile.tolerance);
  return profile;
}

}  // namespace

ShardRange shards_of(const Team& team, size_t shards) {
  const Share share = share_of(shards, team.rank(), team.size());
  return {share.first, share.count, shards};
}

RunIdentity identify(const Settings& settings, const Dataset& data) {
  RunIdentity identity{settle(settings, data), data.width, data.fingerprint, {}};
  check_model(identity.settings.model, data);
  return identity;
}

std::optional<Status> train(const Settings& settings, DataLoader& loader, const fs::path& folder,
                            const Team& team, const Host& host) {
  const Dataset* data = nullptr;
  RunIdentity run;
  team.together([&] {
    data = &loader.dataset(settings, shards_of(team, settings.loop.shards));
    run = identify(settings, *data);
  });
  std::unique_ptr<Lease> lease;
  std::string saved;
  const std::string standing = team.from_leader([&]() -> std::string {
    if (loader.serves_one_run) check_snapshots_can_come(folder, run);
    std::optional<Status> ended = already_ended(folder, run);
    if (!ended) {
      make_folder(folder);
      lease = Lease::claim(run_file_in(folder));
      if (!lease) return "held";
      saved = recover_checkpoint(folder, host);
      // Its holder may have finished just now.
      if (!saved.empty()) ended = ending_of(RunFile(run_file_in(folder), saved), run, folder);
    }
    return std::string(ended ? name_of(*ended) : "open");
  });
  if (standing == "held") return std::nullopt;
  if (team.leads()) std::ranges::for_each(loader.take_accounts(), host.note);
  if (standing != "open")
    return standing == name_of(Status::finished) ? Status::finished : Status::diverged;

  team.broadcast(saved);
  if (is_energy(settings)) {
    const Profile agreed = agree_on_whitening(*data, folder, saved, team);
    team.together([&] {
      if (!std::ranges::equal(agreed.whitening.matrix.view().with_padding(),
                              data->profile.whitening.matrix.view().with_padding()))
        data = &loader.dataset(settings, data->range, &agreed);
    });
  }
  loader.finish_loading();
  Loop loop(run, *data, folder, team, host, lease.get());
  team.together([&] { loop.begin(std::exchange(saved, {})); });
  return loop.run();
}

}  // namespace helmholtz
