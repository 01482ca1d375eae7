// A list that only grows: its items never move, and reading it takes no lock.
#pragma once

#include <atomic>
#include <utility>

namespace clfuse::detail {

/// Iterates, and is destroyed, newest first. Calls of `add` must not overlap one another.
template <class Item>
class StableList {
  struct Node {
    Item item;
    Node* next;
  };

 public:
  struct Iterator {
    Node* node;
    Item& operator*() const { return node->item; }
    void operator++() { node = node->next; }
    bool operator==(const Iterator&) const = default;
  };

  StableList() = default;
  StableList(const StableList&) = delete;
  StableList& operator=(const StableList&) = delete;
  [[gnu::cold]] ~StableList() {
    for (Node *node = begin().node, *next = nullptr; node; node = next) {
      next = node->next;
      delete node;
    }
  }

  template <class... Arguments>
  Item& add(Arguments&&... arguments) {
    Node* node = new Node{Item{std::forward<Arguments>(arguments)...}, begin().node};
    first_.store(node);
    return node->item;
  }

  Iterator begin() const { return {static_cast<Node*>(first_.load())}; }
  Iterator end() const { return {nullptr}; }

 private:
  std::atomic<void*> first_ = nullptr;  // Untyped, as each kind of atomic is slow to compile.
};

}  // namespace clfuse::detail
