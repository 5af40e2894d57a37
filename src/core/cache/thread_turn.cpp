#include "core/cache/thread_turn.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "core/key/title.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::detail {
namespace {

constinit Mutex table_mutex;

// Leaked, since other threads may still be compiling at exit.
std::unordered_map<std::string, std::shared_ptr<SharedFlight>>& table() {
  static auto* const flights = new std::unordered_map<std::string, std::shared_ptr<SharedFlight>>;
  return *flights;
}

}  // namespace

SharedFlight::SharedFlight(const Key& compiled)
    : Flight(key::label(compiled)), key(compiled.digest()) {}

std::vector<std::shared_ptr<SharedFlight>> ThreadTurn::led_by_this_thread() {
  std::vector<std::shared_ptr<SharedFlight>> led;
  const std::lock_guard lock(table_mutex);
  for (const auto& [name, flight] : table()) {
    if (flight->leader == std::this_thread::get_id() && !flight->over()) led.push_back(flight);
  }
  return led;
}

ThreadTurn::ThreadTurn(std::string name, const Key& key) : name_(std::move(name)) {
  const std::lock_guard lock(table_mutex);
  std::shared_ptr<SharedFlight>& current = table()[name_];
  leads_ = !current || current->over();
  if (leads_) current = std::make_shared<SharedFlight>(key);
  flight_ = current;
}

ThreadTurn::~ThreadTurn() {
  if (!leads_) return;
  const std::lock_guard lock(table_mutex);
  const auto current = table().find(name_);
  if (current != table().end() && current->second == flight_) table().erase(current);
  flight_->finish();
}

}  // namespace hotstart::detail
