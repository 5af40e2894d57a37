#include "remote/hub/hub_token.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <map>

#include "base/os/identity.hpp"
#include "base/os/lock_file.hpp"
#include "core/settings/settings_file.hpp"
#include "remote/module/ini.hpp"
#include "remote/module/oauth.hpp"
#include "remote/module/token_file.hpp"
#include "remote/module/waiting.hpp"

namespace hotstart::net {
namespace {

/// Before a token's end, and after a refresh that failed.
constexpr std::chrono::seconds kRefreshMargin = std::chrono::minutes(5);
/// The Hub knows a login by the program that made it, which is `hf`. This is no secret.
constexpr const char* kHubClient = "26be6b09-91c5-47da-9861-d2d2bb7a7e36";

std::int64_t seconds_now() {
  return std::chrono::floor<std::chrono::seconds>(os::wall_now()).count();
}

/// A public repository needs no token, and for any other the Hub's refusal says what to do.
std::string text_or_empty(const std::filesystem::path& path) {
  std::string text;
  os::attempt([&] { text = os::read_file(path, 1 << 20).value_or(""); });
  return text;
}

os::LockFile lock_as_python_does(const std::string& path, os::Duration patience) {
  for (const os::Duration start = os::monotonic_now(); os::monotonic_now() - start < patience;) {
    os::LockFile file([&] { return os::open_or_create(path, 0664); });
    if (::flock(file.fd().get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) throw os::Error(errno, "lock", path);
    } else if (file.fd().status().links > 0) {
      return file;
    }
    check_interruption.load()();
    os::sleep_for(kWaitSlice);
  }
  throw os::Error(EWOULDBLOCK, "lock", path);
}

/// In place, since the file may be a mount of its own.
void overwrite(const os::Fd& file, std::string_view text) {
  file.write_at(0, text);
  file.truncate(text.size());
}

}  // namespace

/// The token in use, and the file of all logins.
struct HubToken::Saved {
  std::string token;
  std::string logins;

  /// That of the token. It is empty if there is none.
  [[nodiscard]] IniSection login() const {
    for (IniSection& section : parse_ini(logins)) {
      if (!token.empty() && section.value("hf_token") == token) return std::move(section);
    }
    return {};
  }

  [[nodiscard]] bool is_expiring() const {
    const IniSection fields = login();
    const auto end = parse_number<std::int64_t>(fields.value("expires_at"));
    return !fields.value("refresh_token").empty() && end &&
           *end < seconds_now() + kRefreshMargin.count();
  }

  /// So it is in the midst of another process's refresh, which writes the logins first.
  [[nodiscard]] bool may_be_replaced() const {
    return login().values.empty() && logins.find("refresh_token") != std::string::npos;
  }
};

HubToken::HubToken(std::string endpoint, const remote::StoreOptions& options)
    : endpoint_(std::move(endpoint)),
      timeout_(options.timeout),
      warn_(options.warn),
      profile_(os::environment("HF_PROFILE").value_or("")) {
  for (const char* const variable : {"HUGGING_FACE_HUB_TOKEN", "HF_TOKEN"}) {
    const auto token = os::environment(variable);
    if (token && profile_.empty()) from_environment_ = settings::trim(*token);
  }
  std::string path = os::environment("XDG_CACHE_HOME").value_or("~/.cache") + "/huggingface";
  path = os::environment("HF_HOME").value_or(path) + "/token";
  path = os::environment("HF_TOKEN_PATH").value_or(path);
  os::attempt([&] { token_path_ = settings::resolve_path(path); });
  if (!token_path_.empty()) logins_path_ = token_path_.parent_path() / "stored_tokens";
}

HubToken::Saved HubToken::read() const {
  Saved saved{std::string(token_in(text_or_empty(token_path_))), text_or_empty(logins_path_)};
  if (profile_.empty()) return saved;
  saved.token.clear();
  for (const IniSection& section : parse_ini(saved.logins)) {
    if (section.title == "oauth-" + profile_) saved.token = section.value("hf_token");
  }
  return saved;
}

std::string HubToken::get(const HttpClient& client) {
  if (!from_environment_.empty()) return from_environment_;
  const Saved saved = read();
  const bool is_due = os::monotonic_now() >= next_refresh_.load();
  if (!is_due || !(saved.is_expiring() || saved.may_be_replaced())) return saved.token;
  try {
    return refresh(client);
  } catch (const std::runtime_error& error) {
    const auto* const fault = dynamic_cast<const Fault*>(&error);
    if (fault != nullptr && fault->kind() == Fault::Kind::interrupted) throw;
    next_refresh_ = os::monotonic_now() + kRefreshMargin;
    if (saved.is_expiring()) {
      warn_(fmt::format("its login cannot be refreshed: {}. Run `hf auth login`", error.what()));
    }
    return saved.token;
  }
}

std::string HubToken::refresh(const HttpClient& client) const {
  const os::LockFile lock = lock_as_python_does(logins_path_.native() + ".lock", timeout_);
  const Saved saved = read();
  if (!saved.is_expiring()) return saved.token;
  // The refresh may end the old login, so it is asked for only if the new one can be saved.
  const auto open = [](const std::filesystem::path& path) {
    return os::open_existing(std::filesystem::canonical(path));
  };
  const os::Fd logins_file = open(logins_path_);
  const bool is_active = token_in(text_or_empty(token_path_)) == saved.token;
  const os::Fd token_file = is_active ? open(token_path_) : os::Fd();

  const IniSection login = saved.login();
  const std::string fields = encode_fields(
      {{"grant_type", "refresh_token"},
       {"refresh_token", login.value("refresh_token")},
       {"client_id", os::environment("HF_DEVICE_CODE_OAUTH_CLIENT_ID").value_or(kHubClient)}});
  Request request = form_request(endpoint_ + "/oauth/token", fields);
  request.grace = std::chrono::seconds(10);  // An answer that is not awaited is a login lost.
  const Json answer = ask_token_service(client, request);
  std::string token = text_of(answer, "access_token");
  const std::string successor = text_of(answer, "refresh_token");
  if (token.empty() || (token + successor).find_first_of("\r\n") != std::string::npos) {
    throw Fault(Fault::Kind::refused, "the Hub's answer has no valid token");
  }

  const std::uint64_t life = number_of(answer, "expires_in");
  // From the end of the text, so that the places of the others stay.
  std::map<const char*, std::pair<std::size_t, std::string>, std::greater<>> changes;
  const auto change = [&](std::string_view name, std::string value) {
    changes[login.value(name).data()] = {login.value(name).size(), std::move(value)};
  };
  change("hf_token", token);
  change("expires_at", life > 0 ? std::to_string(seconds_now() + life) : "");
  if (!successor.empty()) change("refresh_token", successor);
  std::string logins = saved.logins;
  for (const auto& [place, edit] : changes) {
    logins.replace(place - saved.logins.data(), edit.first, edit.second);
  }
  overwrite(logins_file, logins);
  if (token_file) overwrite(token_file, token);
  return token;
}

}  // namespace hotstart::net
