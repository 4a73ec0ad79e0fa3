#include "analysis/hardware/card.hpp"

#include <algorithm>
#include <iterator>

namespace gpuopt::hardware {

std::vector<Card> all_cards() {
  std::vector<Card> cards = nvidia_cards();
  std::ranges::move(amd_cards(), std::back_inserter(cards));
  std::ranges::move(intel_cards(), std::back_inserter(cards));
  return cards;
}

const Card* find_card(const std::vector<Card>& cards, const std::string& uuid,
                      const std::string& pci_address, std::uint32_t vendor) {
  auto found = uuid.empty() ? cards.end() : std::ranges::find(cards, uuid, &Card::uuid);
  if (found == cards.end() && !pci_address.empty()) {
    found = std::ranges::find_if(cards, [&](const Card& card) {
      return card.pci_address == pci_address && card.vendor == vendor;
    });
  }
  return found != cards.end() ? &*found : nullptr;
}

}  // namespace gpuopt::hardware
