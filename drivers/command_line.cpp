#include "drivers/command_line.h"

#include <csignal>

#include "core/host.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "drivers/workers.h"
#include "math/processor.h"
#include "run/platform.h"

namespace helmholtz {
namespace {

using Words = std::vector<std::string>;

const std::vector<Command>& commands() {
  static const std::vector<Command> kCommands{
      train_command(),         study_command(),      tune_command(),      evaluate_command(),
      submit_command(nullptr), status_command(),     retire_command(),    summary_command(),
      report_command(),        sample_command(),     recognize_command(), impute_command(),
      compress_command(),      decompress_command(), settings_command(),  job_command(nullptr)};
  return kCommands;
}

std::string overview() {
  std::string text =
      "Trains and studies Helmholtz machines and Cooperative Energy Hierarchies.\n\nUsage:\n";
  for (const Command& command : commands()) text += fmt::format("  helmholtz {}\n", command.usage);
  return text +
         "\nTry:\n  helmholtz study bars --seeds 1-8 --out runs/bars\n\n"
         "'helmholtz COMMAND --help' has each command's options and examples.\n"
         "Exit status: 0 done, 2 bad usage or input, 75 stopped early and saved, 1 anything "
         "else.\n";
}

const Command& find_command(const std::string& name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  if (found != commands().end()) return *found;
  Words names;
  for (const Command& command : commands()) names.push_back(command.name);
  const std::string near = suggestion(name, names);
  refuse("there is no command '{}'{}", excerpt(name),
         near.empty() ? "; see 'helmholtz --help'" : near);
}

// The first word that is neither an option nor its value. Only switches take none.
Words::iterator first_free_word(Words& words) {
  const auto is_switch = [](const std::string& word) {
    return std::ranges::any_of(commands(), [&](const Command& command) {
      return std::ranges::any_of(command.flags, [&](const Flag& flag) {
        return flag.syntax.empty() && word == "--" + flag.name;
      });
    });
  };
  auto word = words.begin();
  while (word != words.end() && word->starts_with("--")) {
    const bool takes_next = word->find('=') == std::string::npos && !is_switch(*word);
    if (++word != words.end() && takes_next) ++word;
  }
  return word;
}

// Takes the wrapped command's name out of the words, and turns those after "--" into --sbatch
// flags.
Command wrap(const std::string& wrapper, Words& words) {
  const auto divider = std::ranges::find(words, "--");
  const Words passed(divider == words.end() ? divider : divider + 1, words.end());
  words.erase(divider, words.end());
  const auto name = first_free_word(words);
  if (name == words.end() ||
      std::ranges::count(Words{"train", "study", "tune", "evaluate"}, *name) == 0)
    refuse("{} takes train, study, tune or evaluate", wrapper);
  const Command& wrapped = find_command(*name);
  words.erase(name);
  for (const std::string& word : passed) {
    const bool is_value = !word.starts_with('-') && &word != passed.data();
    if (!is_value) words.emplace_back("--sbatch=");
    const bool after_long_flag = is_value && words.back().starts_with("--sbatch=--");
    words.back() += after_long_flag ? "=" + word : word;
  }
  return (wrapper == "job" ? job_command : submit_command)(&wrapped);
}

// Everything that can be refused before a command runs. Under a launcher only the leader speaks.
std::function<int()> interpret(Words words, const Team& world) {
  const auto show = [&](const std::string& text) -> std::function<int()> {
    if (world.leads()) print(text);
    return [] { return kDone; };
  };
  if (words.empty()) refuse("name a command; see 'helmholtz --help'");
  if (words[0] == "--version") return show(fmt::format("helmholtz {}\n", HELMHOLTZ_VERSION));
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    return show(words.size() > 1 ? help_text(find_command(words[1])) : overview());
  }
  Command command = find_command(words[0]);
  words.erase(words.begin());
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0)
    return show(help_text(command));
  if (command.name == "submit" || command.name == "job") command = wrap(command.name, words);

  const Arguments arguments = parse_arguments(command, words);
  prepare_processor();
  if (const std::string name = environment("HELMHOLTZ_INSTRUCTION_SET"); !name.empty()) {
    in_context("HELMHOLTZ_INSTRUCTION_SET", [&] { use_instruction_set(name); });
  }
  return [=, &world] { return command.run(arguments, world); };
}

int report(const std::exception& error, const Team& world) {
  const bool shared = world.size() == 1 || Team::is_shared(error);
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  if (world.leads() || !shared)
    note(fmt::format("helmholtz: {}", out_of_memory ? "out of memory" : error.what()));
  const int status = exit_status_of(outcome_of(error));
  if (!shared) Team::abort(status);
  return status;
}

}  // namespace

int run_command_line(const Words& words) {
  tidy_up_on_signals();
  // Before MPI starts, since a launcher's USR1 kills a process that has no handler yet.
  const auto named = std::ranges::find(commands(), words.empty() ? "" : words[0], &Command::name);
  if (named != commands().end() && named->uses_ranks) catch_stop_signals();
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error like a full disk
  Team world;
  try {
    if (named == commands().end() || named->uses_ranks) world = Team::launch();
    std::function<int()> action;
    world.together([&] { action = interpret(words, world); });
    agree_on_instruction_set(world);
    return action();
  } catch (const std::exception& error) {
    return report(error, world);
  }
}

}  // namespace helmholtz
