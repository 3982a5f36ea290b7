// Speaks, once the driver has asked for it. Browsers let a page speak only after a tap, so the choice is not kept.

const UNITS = { m: "metres", km: "kilometres", min: "minutes" };

class Voice {
  constructor(button) {
    this.isOn = false;
    button.hidden = !window.speechSynthesis;
    button.onclick = () => {
      this.isOn = !this.isOn;
      button.textContent = this.isOn ? "Voice on" : "Voice off";
      button.ariaPressed = this.isOn;
      this.speak();
    };
  }

  /** The words are spoken only if their topic is new. */
  say(topic, words) {
    const isNew = topic !== this.topic;
    Object.assign(this, { topic, words });
    if (isNew && this.isOn) this.speak();
  }

  speak() {
    speechSynthesis.cancel(); // An instruction that is still waiting its turn is out of date.
    if (!this.isOn || !this.words) return;
    const spelled = this.words.replace(/(?<digit>\d) (?<unit>m|km|min)\b/g, (_, digit, unit) => `${digit} ${UNITS[unit]}`);
    const utterance = new SpeechSynthesisUtterance(spelled);
    utterance.lang = "en";
    // Other voices send the words, and so the cab's whereabouts, to the browser's maker.
    utterance.voice = speechSynthesis.getVoices().find((one) => one.localService && one.lang.startsWith("en")) ?? null;
    speechSynthesis.speak(utterance);
  }
}
