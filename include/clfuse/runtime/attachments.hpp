// One object of each type, so that higher layers can keep their state with a runtime.
#pragma once

#include <concepts>
#include <mutex>

#include "clfuse/runtime/stable_list.hpp"

namespace clfuse::detail {

class Attachments {
 public:
  /// The one T, which `make()` allocates with new at the first call. Later calls take no lock.
  template <std::destructible T, std::invocable Make>
  T& get(Make make) {
    void* object = find(&type_key<T>);
    return *static_cast<T*>(object ? object : add<T>(make));
  }

 private:
  struct Attachment {
    const void* key;
    void* object;
    void (*destroy)(void*);

    ~Attachment() { destroy(object); }
  };

  template <class T>
  static inline char type_key = 0;

  void* find(const void* key) const {
    for (const Attachment& attachment : attachments_) {
      if (attachment.key == key) return attachment.object;
    }
    return nullptr;
  }

  template <std::destructible T, std::invocable Make>
  [[gnu::cold]] void* add(Make make) {
    const std::lock_guard lock(mutex_);
    if (void* object = find(&type_key<T>)) return object;
    void (*destroy)(void*) = [](void* object) { delete static_cast<T*>(object); };
    const void* key = &type_key<T>;
    void* object = make();
    return attachments_.add(key, object, destroy).object;
  }

  std::mutex mutex_;
  StableList<Attachment> attachments_;
};

}  // namespace clfuse::detail
