// The images that go with the next message, each as a chip.

import type { AttachedImage } from "../src/chat/messages";
import { messageOf, visible } from "../src/text";
import { element, icon, iconButton } from "./dom";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGES = 20;
const MAX_IMAGE_MIB = 16;
/** In Base64, this still fits in one message to the server. */
const MAX_TOTAL_MIB = 128;
const MIB = 1 << 20;

export class Images {
  readonly node = element("ul", { className: "images", ariaLabel: "Attached images", hidden: true });
  private attached: AttachedImage[] = [];

  constructor(
    private readonly report: (problem: string) => void,
    private readonly onDidRemove: () => void,
  ) {}

  async attach(files: File[]): Promise<void> {
    for (const file of files) {
      try {
        const image = await read(file);
        this.ensureRoomFor(image);
        this.show([...this.attached, image]);
      } catch (error) {
        this.report(`Cannot attach ${visible(file.name)}. ${messageOf(error)}`);
      }
    }
  }

  take(): AttachedImage[] {
    const taken = this.attached;
    this.show([]);
    return taken;
  }

  restore(images: AttachedImage[]): void {
    this.show([...images, ...this.attached]);
  }

  private ensureRoomFor(image: AttachedImage): void {
    const all = [...this.attached, image];
    const bytes = all.reduce((sum, { data }) => sum + (data.length * 3) / 4, 0);
    if (all.length > MAX_IMAGES || bytes > MAX_TOTAL_MIB * MIB) {
      throw new Error(`A message takes at most ${MAX_IMAGES} images, and ${MAX_TOTAL_MIB} MiB in all.`);
    }
  }

  private show(images: AttachedImage[]): void {
    this.attached = images;
    this.node.hidden = images.length === 0;
    this.node.replaceChildren(...images.map((image) => this.chip(image)));
  }

  private chip(image: AttachedImage): HTMLElement {
    const name = visible(image.name);
    const remove = iconButton("close", `Remove ${name}`, () => {
      this.show(this.attached.filter((other) => other !== image));
      this.onDidRemove();
    });
    return element("li", {}, icon("file-media"), element("span", {}, name), remove);
  }
}

async function read(file: File): Promise<AttachedImage> {
  if (!TYPES.includes(file.type)) throw new Error("It is not a PNG, JPEG, GIF or WebP image.");
  if (file.size > MAX_IMAGE_MIB * MIB) throw new Error(`It is larger than ${MAX_IMAGE_MIB} MiB.`);
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsDataURL(file);
  });
  if (typeof reader.result !== "string") throw new Error("It could not be read.");
  return { name: file.name, mimeType: file.type, data: reader.result.split(",")[1] ?? "" };
}
